/** Which containers an entry is for. Each field that is set narrows it. */
export interface ImageSelector {
  /** An image without its tag or digest. */
  image: string;
  namespace?: string;
  object?: { group?: string; version?: string; kind?: string; name?: string; namespace?: string };
  /** `Kind/name`. */
  deployment?: string;
  container?: string;
  /** Steps with any of these tags. */
  deployTags?: string[];
  /** Steps whose source is at or below this folder of the project. */
  deploymentDir?: string;
}

/** An entry of `images`, in fairlead.yaml or for a run. It has a `resultImage`, a `versionFilter` or both. */
export interface FixedImage extends ImageSelector {
  resultImage?: string;
  /** The tags that `updateImages` chooses from. */
  versionFilter?: string;
}

/** What a run put in place of the images in git, kept from release to release. */
export interface ImageOverride extends FixedImage {
  resultImage: string;
  /** What git said of those containers. When that changes, the override ends. */
  authored?: string[];
}

/** One container of a spec. */
export interface SeenImage extends FixedImage {
  resultImage: string;
  /** What git gives, where an override stands in for it. */
  authoredImage?: string;
  /** What the cluster ran before. Absent for a new container, and where no cluster was asked. */
  deployedImage?: string;
  /** What `updateImages` found. */
  registryImage?: string;
}

/** A Secret in the target's cluster. Default namespace: the target's. */
export interface RegistrySecret {
  name: string;
  namespace?: string;
}
