use crate::support::order::sort_with;
use crate::support::prelude::*;
use num_bigint::BigUint;
use num_integer::Integer;
use num_traits::{One, ToPrimitive, Zero};

pub const FACTOR: Utility = utility!(
    factor,
    "Usage: factor [NUMBER]...
Print the prime factors of numbers, which are read from standard input if none is given."
);

const MOST_DIGITS: usize = 400;
const TRIAL_DIVISORS_BELOW: u64 = 1 << 12;
/// No composite number below 3 × 10²⁴ passes the test for the first thirteen.
const WITNESSES: [u8; 20] = [
    2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53, 59, 61, 67, 71,
];

/// The test of Miller and Rabin, for an odd number that is larger than the witnesses.
async fn is_prime(os: &dyn Os, number: &BigUint) -> bool {
    let last = number - 1u8;
    let twos = last.trailing_zeros().unwrap_or(0);
    for witness in WITNESSES {
        let start = BigUint::from(witness).modpow(&(&last >> twos), number);
        let mut squares =
            std::iter::successors(Some(start.clone()), |value| Some(value * value % number));
        if !start.is_one()
            && !squares
                .by_ref()
                .take(twos as usize)
                .any(|square| square == last)
        {
            return false;
        }
        os.yield_now().await;
    }
    true
}

/// Pollard's rho method, for a composite number.
async fn find_divisor(os: &dyn Os, number: &BigUint) -> BigUint {
    const LONGEST_BATCH: u32 = 64;
    let mut increment = 0u32;
    loop {
        increment += 1;
        // If a batch has caught every factor at once, the next try looks after each step.
        let batch = if increment == 1 { LONGEST_BATCH } else { 1 };
        let step = |value: &BigUint| (value * value + increment) % number;
        let (mut slow, mut fast, mut divisor) = (BigUint::one(), BigUint::one(), BigUint::one());
        while divisor.is_one() {
            let mut product = BigUint::one();
            for _ in 0..batch {
                (slow, fast) = (step(&slow), step(&step(&fast)));
                product = product * (number + &slow - &fast) % number;
            }
            divisor = product.gcd(number);
            os.yield_now().await;
        }
        if divisor != *number {
            return divisor;
        }
    }
}

async fn prime_factors(os: &dyn Os, mut rest: BigUint) -> Vec<BigUint> {
    let mut primes = Vec::new();
    for divisor in [2].into_iter().chain((3..TRIAL_DIVISORS_BELOW).step_by(2)) {
        if rest.to_u64().is_some_and(|small| small < divisor * divisor) {
            break;
        }
        while rest
            .to_u64()
            .map_or_else(|| (&rest % divisor).is_zero(), |small| small % divisor == 0)
        {
            rest /= divisor;
            primes.push(divisor.into());
        }
    }
    let mut waiting = Vec::from_iter((rest > BigUint::one()).then_some(rest));
    while let Some(number) = waiting.pop() {
        if number < TRIAL_DIVISORS_BELOW.pow(2).into() || is_prime(os, &number).await {
            primes.push(number);
        } else {
            let divisor = find_divisor(os, &number).await;
            waiting.extend([number / &divisor, divisor]);
        }
    }
    sort_with(&mut primes, &BigUint::cmp);
    primes
}

async fn print_factors(cx: &mut Context, text: &[u8]) -> Outcome {
    let digits = text.trim_ascii_start();
    let digits = digits.strip_prefix(b"+").unwrap_or(digits);
    if digits.len() > MOST_DIGITS {
        return Err(cx.unsupported(format!("a number of more than {MOST_DIGITS} digits")));
    }
    let number = BigUint::parse_bytes(digits, 10).filter(|_| digits.iter().all(u8::is_ascii_digit));
    let number =
        number.ok_or_else(|| format!("{} is not a valid positive integer", quote_value(text)))?;
    let factors: String = prime_factors(&*cx.os, number.clone())
        .await
        .iter()
        .map(|prime| format!(" {prime}"))
        .collect();
    writeln!(cx.out, "{number}:{factors}");
    Ok(())
}

async fn factor(cx: &mut Context, args: &Arguments) -> Outcome {
    let (mut words, mut reader) = (args.operands.clone(), cx.input(b"-").await?);
    loop {
        for word in &words {
            let outcome = print_factors(cx, word).await;
            cx.carry_on(outcome).await?;
        }
        cx.out.flush().await?;
        let block = if args.operands.is_empty() {
            reader.next_lines(b'\n').await?
        } else {
            None
        };
        let Some(block) = block else { return Ok(()) };
        words = block
            .split(u8::is_ascii_whitespace)
            .filter(|word| !word.is_empty())
            .map(Vec::from)
            .collect();
    }
}
