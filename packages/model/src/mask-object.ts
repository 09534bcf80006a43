import { itemKey, itemsByKey } from "./diff.ts";
import { equalJson, isObject, type Json, type JsonObject, ownValue } from "./json.ts";
import { MASK, type Masker } from "./masker.ts";
import { type Path, valueAt, withValues } from "./path.ts";

/** One side of a change. `changedMask` stands for a secret that the other side lacks. */
interface Side {
  masker: Masker;
  changedMask: string;
}

function maskScalar(value: Json, other: Json | undefined, { masker, changedMask }: Side): Json {
  const text = String(value);
  const masked = masker.text(text, (hidden) =>
    other === undefined || String(other).includes(hidden) ? MASK : changedMask,
  );
  if (masked === text) return value;
  // Two secrets that swap places must still read as a change.
  const looksUnchanged = other !== undefined && other !== value && masked === masker.text(String(other));
  return looksUnchanged ? masked.replaceAll(MASK, changedMask) : masked;
}

function maskItems(items: Json[], others: Json[], side: Side): Json[] {
  const key = others.length > 0 ? itemKey(items, others) : undefined;
  const hasSecretKey = (item: Json): boolean => {
    const name = String((item as JsonObject)[key as string]);
    return side.masker.text(name) !== name;
  };
  // Once masked, secret keys no longer tell the items apart.
  if (!key || [...items, ...others].some(hasSecretKey))
    return items.map((item, index) => maskValue(item, others[index], side));
  const counterparts = itemsByKey(others, key);
  return items.map((item) => maskValue(item, counterparts.get((item as JsonObject)[key] as Json) ?? null, side));
}

function maskValue(value: Json, other: Json | undefined, side: Side): Json {
  if (Array.isArray(value)) return maskItems(value, Array.isArray(other) ? other : [], side);
  if (!isObject(value)) return maskScalar(value, other, side);
  const fields = Object.entries(value).flatMap(([name, child]) => {
    if (child === undefined) return [];
    const counterpart = isObject(other) ? ownValue(other, name) : undefined;
    const shown = side.masker.text(name, () =>
      isObject(other) && counterpart === undefined ? side.changedMask : MASK,
    );
    return [{ name, shown, masked: maskValue(child, counterpart, side) }];
  });
  // Names that mask alike are told apart by their rank, which is the same on both sides whatever their order.
  const rankOf = (name: string, shown: string): number =>
    shown === name ? 0 : fields.filter((field) => field.shown === shown && field.name < name).length;
  return Object.fromEntries(fields.map(({ name, shown, masked }) => [shown + "'".repeat(rankOf(name, shown)), masked]));
}

export interface MaskRequest {
  masker: Masker;
  /** Values that are hidden whole, known to the masker or not. */
  sensitive?: Path[];
  /** Likewise, on the old side of a change. The new side is hidden only where it has the same value. */
  wasSensitive?: Path[];
}

function maskSide(
  object: JsonObject,
  other: JsonObject | undefined,
  changedMask: string,
  how: MaskRequest,
): JsonObject {
  const masks = (how.sensitive ?? []).flatMap((path) => {
    const [mine, theirs] = [valueAt(object, path), valueAt(other, path)];
    if (mine === undefined) return [];
    return { path, value: theirs === undefined || equalJson(mine, theirs) ? MASK : changedMask, theirs };
  });
  const hidden = withValues(object, masks);
  if (how.masker.isEmpty) return hidden;
  const onBothSides = masks.filter(({ theirs }) => theirs !== undefined);
  const counterpart = other && withValues(other, onBothSides);
  return maskValue(hidden, counterpart, { masker: how.masker, changedMask }) as JsonObject;
}

export function maskObject(object: JsonObject, how: MaskRequest): JsonObject {
  return maskSide(object, undefined, MASK, how);
}

/** Masks both sides of a change so that they still differ wherever a secret changed. */
export function maskPair(
  before: JsonObject | undefined,
  after: JsonObject | undefined,
  how: MaskRequest,
): [JsonObject | undefined, JsonObject | undefined] {
  const { masker, sensitive = [], wasSensitive = [] } = how;
  const stays = wasSensitive.filter((path) => equalJson(valueAt(before, path), valueAt(after, path)));
  return [
    before && maskSide(before, after, "(old secret)", { masker, sensitive: [...sensitive, ...wasSensitive] }),
    after && maskSide(after, before, "(new secret)", { masker, sensitive: [...sensitive, ...stays] }),
  ];
}
