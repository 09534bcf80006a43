import { html } from "hono/html";

function appManifest(url: string): object {
  return {
    name: "Fairlead",
    url,
    hook_attributes: { url: `${url}/webhook` },
    redirect_url: `${url}/`,
    public: false,
    default_permissions: {
      checks: "write",
      contents: "read",
      deployments: "write",
      issues: "read",
      merge_queues: "read",
      metadata: "read",
      pull_requests: "write",
    },
    default_events: ["check_run", "check_suite", "issue_comment", "merge_group", "pull_request", "push"],
  };
}

/** GitHub takes a manifest only from a form in a browser. */
export async function manifestForm(url: string, organization: string | undefined, serverUrl: string): Promise<string> {
  const owner = organization ? `/organizations/${encodeURIComponent(organization)}` : "";
  const manifest = JSON.stringify(appManifest(url.replace(/\/+$/, "")), null, 2);
  return String(
    await html`<!doctype html>
<title>Create the Fairlead App</title>
<form method="post" action="${serverUrl}${owner}/settings/apps/new">
<textarea name="manifest" rows="32" cols="80">${manifest}</textarea>
<p><button>Create the App</button></p>
</form>`,
  );
}
