import { fetchPrice } from "./prices.js";

// TODO: merge lines for the same product
export async function total(cart) {
  let sum = 0;
  for (const { sku, quantity } of cart) {
    sum += quantity * (await fetchPrice(sku));
  }
  return sum;
}
