//! JSON numbers, compared without losing an integer's last digits.

use std::cmp::Ordering;
use std::fmt;
use std::ops::Neg;

use serde_json::Value;

/// Whole floats below this are held as integers.
const WHOLE_LIMIT: f64 = 1e30;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Whole(i128),
    /// A fraction, or a number that is too large to be the other.
    Float(f64),
}

impl Number {
    pub fn of(value: &Value) -> Option<Self> {
        let number = value.as_number()?;
        match number.as_i128() {
            Some(whole) => Some(Self::Whole(whole)),
            None => number.as_f64().map(Self::from_float),
        }
    }

    fn from_float(float: f64) -> Self {
        if float.fract() == 0.0 && float.abs() < WHOLE_LIMIT {
            Self::Whole(float as i128)
        } else {
            Self::Float(float)
        }
    }

    fn to_float(self) -> f64 {
        match self {
            Self::Whole(whole) => whole as f64,
            Self::Float(float) => float,
        }
    }

    pub fn is_whole(self) -> bool {
        self.to_float().fract() == 0.0
    }

    /// Whether it is a multiple of `step`, with both read as decimals. `None` if that overflows.
    pub fn is_multiple_of(self, step: Self) -> Option<bool> {
        if self == step {
            return Some(true);
        }
        let ((digits, exponent), (step_digits, step_exponent)) = (self.decimal()?, step.decimal()?);
        let scaled = |digits: i128, own: i32| {
            let shift = own.abs_diff(exponent.min(step_exponent));
            digits.checked_mul(10_i128.checked_pow(shift)?)
        };
        let rest = scaled(digits, exponent)?.checked_rem(scaled(step_digits, step_exponent)?)?;
        Some(rest == 0)
    }

    /// Its digits, and the power of ten to multiply them by.
    fn decimal(self) -> Option<(i128, i32)> {
        let text = match self {
            Self::Whole(whole) => return Some((whole, 0)),
            Self::Float(float) => format!("{float:e}"),
        };
        let (digits, exponent) = text.split_once('e')?;
        let places = digits.split_once('.').map_or(0, |(_, after)| after.len());
        let exponent = exponent.parse::<i32>().ok()? - i32::try_from(places).ok()?;
        Some((digits.replace('.', "").parse().ok()?, exponent))
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Whole(one), Self::Whole(other)) => Some(one.cmp(other)),
            _ => self.to_float().partial_cmp(&other.to_float()),
        }
    }
}

impl Neg for Number {
    type Output = Self;

    fn neg(self) -> Self {
        match self {
            Self::Whole(whole) => Self::Whole(-whole),
            Self::Float(float) => Self::Float(-float),
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Whole(whole) => write!(formatter, "{whole}"),
            Self::Float(float) => write!(formatter, "{float:?}"),
        }
    }
}

/// One end of a range of numbers.
#[derive(Clone, Copy)]
pub enum End {
    Lower,
    Upper,
}

impl End {
    pub const BOTH: [Self; 2] = [Self::Lower, Self::Upper];

    /// The keyword of an inclusive bound, then that of an exclusive one.
    pub fn keywords(self) -> [&'static str; 2] {
        match self {
            Self::Lower => ["minimum", "exclusiveMinimum"],
            Self::Upper => ["maximum", "exclusiveMaximum"],
        }
    }

    /// Negates a number at the upper end, so that at both ends greater means further in.
    pub fn inward(self, number: Number) -> Number {
        match self {
            Self::Lower => number,
            Self::Upper => -number,
        }
    }
}

/// A bound at either end. Of two, the greater is the tighter.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct Bound {
    pub inward: Number,
    pub is_exclusive: bool,
}

impl Bound {
    /// The tightest bound that allows this number.
    pub fn at(end: End, number: Number) -> Self {
        Self {
            inward: end.inward(number),
            is_exclusive: false,
        }
    }

    /// The tightest bound that allows the same integers.
    pub fn for_integers(self) -> Self {
        let inward = match self.inward {
            Number::Whole(whole) => Number::Whole(whole + i128::from(self.is_exclusive)),
            Number::Float(float) if float.fract() != 0.0 => Number::from_float(float.ceil()),
            Number::Float(_) => return self,
        };
        Self {
            inward,
            is_exclusive: false,
        }
    }
}
