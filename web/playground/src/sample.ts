// The project that the playground opens on, and the demos that work on it.

const sources = import.meta.glob<string>("../sample/**", { query: "?raw", import: "default", eager: true });

function testLog(): string {
  const names = ["cart", "prices", "orders", "stock"].flatMap((suite) =>
    Array.from({ length: 150 }, (_, index) => `${suite}::case_${index + 1}`),
  );
  const lines = names.map((name) => `test ${name} ... ok`);
  lines.splice(377, 0, "test shipping::free_from_fifty ... FAILED");
  return `running 601 tests
${lines.join("\n")}

failures:

---- shipping::free_from_fifty stdout ----
thread 'shipping::free_from_fifty' panicked at tests/shipping.rs:14:5:
assertion \`left == right\` failed: an order of exactly 50 ships free
  left: 4.5
 right: 0.0

test result: FAILED. 600 passed; 1 failed; 0 ignored; finished in 2.41s
`;
}

export function sampleFiles(): Record<string, string> {
  const files = Object.entries(sources).map(([path, text]) => [path.replace("../sample/", ""), text] as const);
  return { ...Object.fromEntries(files), "logs/test.log": testLog() };
}

/** Makes the files a repository with a short history. */
export const SET_UP = `chmod +x scripts/*
git config --global user.name You; git config --global user.email you@example.org
git init -qb main; echo logs/ >> .git/info/exclude
git add README.md src; git commit -qm 'Price a cart and its shipping'
git add .; git commit -qm 'Report on the orders'`;

export const isExecutable = (name: string) => name.startsWith("scripts/");

/** Each line is typed and run in turn, from `/workspace`. */
export const DEMOS: Record<string, string[]> = {
  Explore: ["tree", "search TODO src"],
  Replace: ["search fetchPrice src | replace fetchPrice priceOf", "git diff", "git restore src  # put it back"],
  Git: ["git log --stat", "git blame src/shipping.js", "git status"],
  Tables: [
    "from csv < data/orders.csv | where total > 50 | sort-by total | select port product total",
    "from csv < data/orders.csv | where port == Osaka | to json",
  ],
  Python: [
    `python -c 'import csv, statistics, sys; print("median", statistics.median(float(row["total"]) for row in csv.DictReader(sys.stdin)))' < data/orders.csv`,
  ],
  Explain: [`explain 'build=; rm -rf "$build"/*'`],
  "bash-smart": ["wc -l logs/test.log", "tellin bash-smart -- sh -c 'cat logs/test.log; exit 101'"],
  Jobs: [
    'for n in 3 1 2; do (sleep 0.$n; echo "job $n is done") & done; wait',
    "timeout 0.5 sh -c 'while :; do :; done'; echo \"status $?\"",
  ],
  "jq and awk": [
    `jq -r '.[] | select(.stock < 5) | "\\(.sku): \\(.stock) left"' data/products.json`,
    "awk -F, 'NR > 1 { sum[$2] += $5 } END { for (p in sum) print sum[p], p }' data/orders.csv | sort -rn",
  ],
};
