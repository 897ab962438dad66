use crate::support::order::sort_with;
use crate::support::prelude::*;
use num_bigint::BigUint;
use num_integer::Integer;
use num_traits::{One, Zero};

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

/// An odd prime, with what tests for it without dividing.
struct Prime {
    value: u64,
    /// Modulo 2⁶⁴. A multiple times this is the quotient, and any other number gives more than `largest_quotient`.
    inverse: u64,
    largest_quotient: u64,
}

fn small_primes() -> Vec<Prime> {
    let (mut primes, mut is_multiple) = (Vec::new(), [false; TRIAL_DIVISORS_BELOW as usize]);
    for value in (3..TRIAL_DIVISORS_BELOW).step_by(2) {
        if is_multiple[value as usize] {
            continue;
        }
        is_multiple
            .iter_mut()
            .step_by(value as usize)
            .for_each(|mark| *mark = true);
        // Each of Newton's steps doubles the number of bits that are right.
        let improve =
            |inverse: u64, _| inverse.wrapping_mul(2u64.wrapping_sub(value.wrapping_mul(inverse)));
        primes.push(Prime {
            value,
            inverse: (0..5).fold(value, improve),
            largest_quotient: u64::MAX / value,
        });
    }
    primes
}

fn push_factor(out: &mut Writer, factor: u64) {
    out.push(b' ');
    push_number(out, factor, 0);
}

/// Prints the small factors of a positive number. Returns what is left: 1, a prime, or a number without small factors.
fn print_small_factors(primes: &[Prime], number: u64, out: &mut Writer) -> u64 {
    (0..number.trailing_zeros()).for_each(|_| push_factor(out, 2));
    let mut rest = number >> number.trailing_zeros();
    for few in primes.chunks(4) {
        if rest < few[0].value * few[0].value {
            break;
        }
        for prime in few {
            while rest.wrapping_mul(prime.inverse) <= prime.largest_quotient {
                rest = rest.wrapping_mul(prime.inverse);
                push_factor(out, prime.value);
            }
        }
    }
    rest
}

async fn prime_factors(os: &dyn Os, small: &[Prime], mut rest: BigUint) -> Vec<BigUint> {
    let mut primes = Vec::new();
    for divisor in [2].into_iter().chain(small.iter().map(|prime| prime.value)) {
        while (&rest % divisor).is_zero() {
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

/// Prints the factors of a number that fits a word and needs only trial division. Returns false for any other.
fn print_if_easy(primes: &[Prime], text: &[u8], out: &mut Writer) -> bool {
    let (Some(number), start) = (parse::<u64>(text), out.len()) else {
        return false;
    };
    push_number(out, number, 0);
    out.push(b':');
    match print_small_factors(primes, number.max(1), out) {
        1 => {}
        prime if prime < TRIAL_DIVISORS_BELOW.pow(2) => push_factor(out, prime),
        _ => {
            out.truncate(start);
            return false;
        }
    }
    out.push(b'\n');
    true
}

async fn print_factors(cx: &mut Context, primes: &[Prime], text: &[u8]) -> Outcome {
    let digits = text.trim_ascii_start();
    let digits = digits.strip_prefix(b"+").unwrap_or(digits);
    if digits.len() > MOST_DIGITS {
        return Err(cx.unsupported(format!("a number of more than {MOST_DIGITS} digits")));
    }
    let number = BigUint::parse_bytes(digits, 10).filter(|_| digits.iter().all(u8::is_ascii_digit));
    let number =
        number.ok_or_else(|| format!("{} is not a valid positive integer", quote_value(text)))?;
    let factors: String = prime_factors(&*cx.os, primes, number.clone().max(BigUint::one()))
        .await
        .iter()
        .map(|prime| format!(" {prime}"))
        .collect();
    writeln!(cx.out, "{number}:{factors}");
    Ok(())
}

async fn print_all(cx: &mut Context, primes: &[Prime], words: Vec<&[u8]>) -> Outcome {
    for word in words {
        if !print_if_easy(primes, word, &mut cx.out) {
            let outcome = print_factors(cx, primes, word).await;
            cx.carry_on(outcome).await?;
        }
    }
    Ok(cx.out.flush().await?)
}

async fn factor(cx: &mut Context, args: &Arguments) -> Outcome {
    let primes = small_primes();
    if !args.operands.is_empty() {
        return print_all(
            cx,
            &primes,
            args.operands.iter().map(Vec::as_slice).collect(),
        )
        .await;
    }
    let mut reader = cx.input(b"-").await?;
    while let Some(block) = reader.next_lines(b'\n').await? {
        let words = block
            .split(u8::is_ascii_whitespace)
            .filter(|word| !word.is_empty());
        print_all(cx, &primes, words.collect()).await?;
    }
    Ok(())
}
