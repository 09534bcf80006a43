interface Cache<Key, Value> {
  has(key: Key): boolean;
  get(key: Key): Value | undefined;
  set(key: Key, value: Value): unknown;
}

/** The map's value for the key, made and kept on first use. */
export function memo<Key, Value>(cache: Cache<Key, Value>, key: Key, make: () => Value): Value {
  if (!cache.has(key)) cache.set(key, make());
  return cache.get(key) as Value;
}

export function once<Value>(make: () => Value): () => Value {
  const cache = new Map<null, Value>();
  return () => memo(cache, null, make);
}

/** As `Map.groupBy`, which Node 20 lacks. */
export function groupBy<Item, Key>(items: Iterable<Item>, keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) memo(groups, keyOf(item), () => []).push(item);
  return groups;
}
