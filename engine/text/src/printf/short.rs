//! The fast path for `%f` and `%g` whose digits fit in an integer. It rounds the exact value, as the general way does.

const POWERS: [u64; 20] = {
    let (mut powers, mut at) = ([1; 20], 1);
    while at < powers.len() {
        powers[at] = 10 * powers[at - 1];
        at += 1;
    }
    powers
};
/// Room for twenty digits and a point.
pub(super) type Buffer = [u8; 24];

/// `magnitude` times ten to the power of `decimals`, rounded half to even.
fn scaled(magnitude: f64, decimals: usize) -> Option<u64> {
    if magnitude == 0.0 {
        return Some(0);
    }
    let (biased, fraction) = (
        magnitude.to_bits() >> 52,
        magnitude.to_bits() & ((1 << 52) - 1),
    );
    let shift = 1075u64
        .checked_sub(biased)
        .filter(|shift| (1..128).contains(shift))?;
    let product = u128::from(fraction | 1 << 52) * u128::from(*POWERS.get(decimals)?);
    let is_odd = product >> shift & 1;
    u64::try_from((product + (1 << (shift - 1)) - 1 + is_odd) >> shift).ok()
}

/// Writes `digits` with a point before their last `decimals`.
fn spell(mut digits: u64, decimals: usize, buffer: &mut Buffer) -> Option<&[u8]> {
    POWERS.get(decimals)?;
    let (mut start, mut written) = (buffer.len(), 0);
    while digits > 0 || written <= decimals {
        if written == decimals && decimals > 0 {
            start -= 1;
            buffer[start] = b'.';
        }
        start -= 1;
        buffer[start] = b'0' + (digits % 10) as u8;
        (digits, written) = (digits / 10, written + 1);
    }
    Some(&buffer[start..])
}

pub(super) fn fixed(magnitude: f64, decimals: usize, buffer: &mut Buffer) -> Option<&[u8]> {
    spell(scaled(magnitude, decimals)?, decimals, buffer)
}

/// `None` also if it needs an exponent.
pub(super) fn general(magnitude: f64, significant: usize, buffer: &mut Buffer) -> Option<&[u8]> {
    // With more digits, it would show that the fractions among these are not exact.
    const DECADES: [f64; 19] = [
        1e-4, 1e-3, 1e-2, 1e-1, 1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12,
        1e13, 1e14,
    ];
    let reached = DECADES
        .iter()
        .take_while(|&&decade| decade <= magnitude)
        .count();
    if significant > 14 || reached == 0 {
        return None;
    }
    let mut decimals = (significant + 4).checked_sub(reached)?;
    let mut digits = scaled(magnitude, decimals)?;
    if decimals == 0 && digits >= POWERS[significant] {
        return None;
    }
    while decimals > 0 && digits % 10 == 0 {
        (digits, decimals) = (digits / 10, decimals - 1);
    }
    spell(digits, decimals, buffer)
}
