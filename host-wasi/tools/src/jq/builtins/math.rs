//! The functions of C's mathematics library.

use super::Natives;
use crate::jq::value::{Answer, Value};

/// Bessel functions take time in proportion to their order.
const HIGHEST_ORDER: f64 = 1e6;

fn number(value: &Value) -> Answer<f64> {
    value.number().ok_or_else(|| value.fault("number required"))
}

#[inline(never)]
fn unary(input: Value, function: fn(f64) -> f64) -> Answer {
    Ok(function(number(&input)?).into())
}

#[inline(never)]
fn binary([left, right, _]: [Value; 3], function: fn(f64, f64) -> f64) -> Answer {
    Ok(function(number(&left)?, number(&right)?).into())
}

#[inline(never)]
fn check(input: Value, test: fn(f64) -> bool) -> Answer {
    Ok(input.number().is_some_and(test).into())
}

fn pair((first, second): (f64, impl Into<f64>)) -> Value {
    vec![first.into(), second.into().into()].into()
}

fn exponent(number: f64) -> f64 {
    if number.is_finite() && number != 0.0 {
        (libm::frexp(number).1 - 1).into()
    } else {
        pxfm::f_log2(number.abs())
    }
}

fn bessel(function: fn(i32, f64) -> f64, order: f64, number: f64) -> f64 {
    if order.abs() > HIGHEST_ORDER {
        f64::NAN
    } else {
        function(order as i32, number)
    }
}

fn scaled(number: f64, exponent: f64) -> f64 {
    libm::ldexp(number, exponent as i32)
}

macro_rules! table {
    (unary { $($unary:literal: $one:expr),* $(,)? } binary { $($binary:literal: $two:expr),* $(,)? } $($other:tt)*) => {
        &[
            $(($unary, 0, |input, _, _| unary(input, $one)),)*
            $(($binary, 2, |_, arguments, _| binary(arguments, $two)),)*
            $($other)*
        ]
    };
}

pub const NATIVES: Natives = table! {
    unary {
        "floor": f64::floor, "ceil": f64::ceil, "round": f64::round, "trunc": f64::trunc, "fabs": f64::abs,
        "rint": f64::round_ties_even, "nearbyint": f64::round_ties_even, "sqrt": f64::sqrt, "cbrt": f64::cbrt,
        "exp": pxfm::f_exp, "exp2": libm::exp2, "exp10": |power| pxfm::f_pow(10.0, power),
        "expm1": libm::expm1,
        "log": pxfm::f_log, "log2": pxfm::f_log2, "log10": pxfm::f_log10, "log1p": libm::log1p,
        "logb": exponent,
        "significand": |number| libm::frexp(number).0 * 2.0,
        "sin": pxfm::f_sin, "cos": pxfm::f_cos, "tan": pxfm::f_tan,
        "asin": pxfm::f_asin, "acos": pxfm::f_acos, "atan": pxfm::f_atan,
        "sinh": libm::sinh, "cosh": libm::cosh, "tanh": libm::tanh,
        "asinh": libm::asinh, "acosh": libm::acosh, "atanh": libm::atanh, "erf": libm::erf, "erfc": libm::erfc,
        "gamma": libm::lgamma, "lgamma": libm::lgamma, "tgamma": libm::tgamma,
        "j0": libm::j0, "j1": libm::j1, "y0": libm::y0, "y1": libm::y1,
    }
    binary {
        "pow": pxfm::f_pow, "atan2": pxfm::f_atan2, "hypot": pxfm::f_hypot, "copysign": f64::copysign,
        "fmin": f64::min, "fmax": f64::max, "fdim": libm::fdim,
        "fmod": |dividend, divisor| dividend % divisor, "drem": libm::remainder, "remainder": libm::remainder,
        "nextafter": libm::nextafter, "nexttoward": libm::nextafter, "ldexp": scaled, "scalb": scaled, "scalbln": scaled,
        "jn": |order, number| bessel(libm::jn, order, number), "yn": |order, number| bessel(libm::yn, order, number),
    }
    ("fma", 3, |_, [left, right, term], _| Ok(number(&left)?.mul_add(number(&right)?, number(&term)?).into())),
    ("frexp", 0, |input, _, _| Ok(pair(libm::frexp(number(&input)?)))),
    ("modf", 0, |input, _, _| Ok(pair(libm::modf(number(&input)?)))),
    ("lgamma_r", 0, |input, _, _| Ok(pair(libm::lgamma_r(number(&input)?)))),
    ("infinite", 0, |_, _, _| Ok(f64::INFINITY.into())),
    ("nan", 0, |_, _, _| Ok(f64::NAN.into())),
    ("isinfinite", 0, |input, _, _| check(input, f64::is_infinite)),
    ("isfinite", 0, |input, _, _| check(input, |number| !number.is_infinite())),
    ("isnan", 0, |input, _, _| check(input, f64::is_nan)),
    ("isnormal", 0, |input, _, _| check(input, f64::is_normal)),
};
