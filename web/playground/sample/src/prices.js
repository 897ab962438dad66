const cache = new Map();

// TODO: expire the cache after an hour
export async function fetchPrice(sku) {
  if (!cache.has(sku)) {
    const response = await fetch(`/prices/${sku}`);
    cache.set(sku, await response.json());
  }
  return cache.get(sku);
}
