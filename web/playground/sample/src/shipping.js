const FREE_FROM = 50;

export function shipping(total) {
  // TODO: rates for islands
  return total > FREE_FROM ? 0 : 4.5;
}
