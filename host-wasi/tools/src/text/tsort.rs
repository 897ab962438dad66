use crate::support::prelude::*;

pub const TSORT: Utility = utility!(
    tsort,
    "Usage: tsort [FILE]
Order words so that the first of each pair comes before the second."
);

async fn tsort(cx: &mut Context, args: &Arguments) -> Outcome {
    expect_operands(args, 0, 1)?;
    let path = inputs(&args.operands)[0];
    let text = cx.contents(path).await?;
    let words: Vec<&[u8]> = text
        .split(u8::is_ascii_whitespace)
        .filter(|word| !word.is_empty())
        .collect();
    let (pairs, []) = words.as_chunks() else {
        fail!(
            "{}: input contains an odd number of tokens",
            maybe_quote(path)
        )
    };
    let mut names = words.clone();
    crate::support::order::sort_with(&mut names, &|a, b| a.cmp(b));
    names.dedup();
    let (mut blockers, mut followers) = (vec![0usize; names.len()], vec![Vec::new(); names.len()]);
    for [before, after] in pairs
        .iter()
        .map(|pair| pair.map(|word| names.partition_point(|name| *name < word)))
    {
        if before != after {
            blockers[after] += 1;
            followers[before].push(after);
        }
    }
    let mut order: Vec<usize> = (0..names.len())
        .filter(|&index| blockers[index] == 0)
        .collect();
    for done in 0..names.len() {
        if done == order.len() {
            cx.error(format!("{}: input contains a loop", maybe_quote(path)));
            order.extend(
                blockers
                    .iter()
                    .position(|&count| count > 0)
                    .inspect(|&freed| blockers[freed] = 0),
            );
        }
        let next = order[done];
        cx.out.line(names[next]);
        for &follower in followers[next].iter().rev() {
            order.extend((blockers[follower] == 1).then_some(follower));
            blockers[follower] = blockers[follower].saturating_sub(1);
        }
    }
    Ok(())
}
