//! JSON's numbers. `f64` would round large integers, and `i64` would refuse both those and `1.0`.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::str::FromStr;

use serde::de::{Error as _, Unexpected};
use serde::ser::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Why a number couldn't be converted, or read from text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NumberError(String);

impl fmt::Display for NumberError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

impl std::error::Error for NumberError {}

/// A schema's `number`: a float, or an integer that stays exact. Make one with `From`.
#[derive(Clone, Copy)]
pub struct Number(Repr);

#[derive(Clone, Copy)]
enum Repr {
    /// Within the range of `i64` or of `u64`.
    Whole(i128),
    Float(f64),
}

/// A schema's `integer`: any `i64` or `u64`, also when written as `1.0`. Make one with `From`.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(transparent)]
pub struct Integer(Number);

impl Number {
    /// The nearest float.
    pub fn get(self) -> f64 {
        match self.0 {
            Repr::Whole(whole) => whole as f64,
            Repr::Float(float) => float,
        }
    }

    /// The exact value, if it has no fraction.
    pub fn as_integer(self) -> Option<Integer> {
        match self.0 {
            Repr::Float(float) if float.fract() != 0.0 => None,
            Repr::Float(float) if (i64::MIN as f64..u64::MAX as f64).contains(&float) => {
                Some(Integer(Self(Repr::Whole(float as i128))))
            }
            _ => Some(Integer(self)),
        }
    }
}

impl Integer {
    /// The value. One that JSON wrote as a float too large for `i128`, such as `1e300`, saturates.
    pub fn get(self) -> i128 {
        match self.0.0 {
            Repr::Whole(whole) => whole,
            Repr::Float(float) => float as i128,
        }
    }
}

macro_rules! convert_integers {
    ($($primitive:ty)*) => {$(
        impl From<$primitive> for Number {
            fn from(whole: $primitive) -> Self {
                Self(Repr::Whole(whole as i128))
            }
        }

        impl From<$primitive> for Integer {
            fn from(whole: $primitive) -> Self {
                Self(whole.into())
            }
        }

        impl TryFrom<Number> for $primitive {
            type Error = NumberError;

            fn try_from(number: Number) -> Result<Self, NumberError> {
                let whole = number.as_integer().and_then(|whole| whole.get().try_into().ok());
                whole.ok_or_else(|| misfit(number, stringify!($primitive)))
            }
        }

        impl TryFrom<Integer> for $primitive {
            type Error = NumberError;

            fn try_from(integer: Integer) -> Result<Self, NumberError> {
                integer.0.try_into()
            }
        }
    )*};
}
convert_integers!(i8 i16 i32 i64 isize u8 u16 u32 u64 usize);

impl TryFrom<i128> for Integer {
    type Error = NumberError;

    fn try_from(whole: i128) -> Result<Self, NumberError> {
        let fits = (i64::MIN.into()..=u64::MAX.into()).contains(&whole);
        let integer = fits.then_some(Self(Number(Repr::Whole(whole))));
        integer.ok_or_else(|| misfit(whole, "64 bits"))
    }
}

impl From<Integer> for i128 {
    fn from(integer: Integer) -> Self {
        integer.get()
    }
}

impl TryFrom<Number> for Integer {
    type Error = NumberError;

    fn try_from(number: Number) -> Result<Self, NumberError> {
        number
            .as_integer()
            .ok_or_else(|| misfit(number, "an integer"))
    }
}

fn misfit(number: impl fmt::Display, target: &str) -> NumberError {
    NumberError(format!("{number} doesn't fit {target}"))
}

impl FromStr for Integer {
    type Err = NumberError;

    fn from_str(text: &str) -> Result<Self, NumberError> {
        let unreadable = |_| NumberError(format!("{text:?} is not an integer of 64 bits"));
        text.parse::<i128>().map_err(unreadable)?.try_into()
    }
}

impl FromStr for Number {
    type Err = NumberError;

    fn from_str(text: &str) -> Result<Self, NumberError> {
        match (text.parse::<Integer>(), text.parse::<f64>()) {
            (Ok(integer), _) => Ok(integer.0),
            (_, Ok(float)) if float.is_finite() => Ok(float.into()),
            _ => Err(NumberError(format!("{text:?} is not a finite number"))),
        }
    }
}

impl From<f64> for Number {
    fn from(float: f64) -> Self {
        Self(Repr::Float(float))
    }
}

impl From<Integer> for Number {
    fn from(integer: Integer) -> Self {
        integer.0
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        // Integers that round to the same float can still differ.
        let exact = |number: &Self| number.as_integer().map(Integer::get);
        let rounded = self.get().partial_cmp(&other.get())?;
        Some(rounded.then_with(|| exact(self).cmp(&exact(other))))
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        self.partial_cmp(other) == Some(Ordering::Equal)
    }
}

impl Eq for Integer {}

impl Ord for Integer {
    fn cmp(&self, other: &Self) -> Ordering {
        // An integer is never NaN.
        self.0.partial_cmp(&other.0).unwrap_or(Ordering::Equal)
    }
}

impl PartialOrd for Integer {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for Integer {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.get().hash(hasher);
    }
}

// More of these would break inference in programs. Beside a second integer type, a large literal
// would be an `i32`. With `PartialOrd` for a primitive, `limit < other.into()` would be ambiguous.
macro_rules! compare_with {
    ($($ours:ty: $primitive:ty),*) => {$(
        impl PartialEq<$primitive> for $ours {
            fn eq(&self, other: &$primitive) -> bool {
                *self == Self::from(*other)
            }
        }

        impl PartialEq<$ours> for $primitive {
            fn eq(&self, other: &$ours) -> bool {
                other == self
            }
        }

        impl PartialOrd<$primitive> for $ours {
            fn partial_cmp(&self, other: &$primitive) -> Option<Ordering> {
                self.partial_cmp(&Self::from(*other))
            }
        }
    )*};
}
compare_with!(Integer: i64, Number: i64, Number: f64);

macro_rules! like_primitive {
    ($($ours:ty),*) => {$(
        impl From<$ours> for f64 {
            fn from(number: $ours) -> Self {
                Number::from(number).get()
            }
        }

        /// A float that isn't finite is null, as in serde_json.
        impl From<$ours> for serde_json::Value {
            fn from(number: $ours) -> Self {
                serde_json::to_value(number).unwrap_or_default()
            }
        }

        impl Default for $ours {
            fn default() -> Self {
                0.into()
            }
        }

        impl fmt::Display for $ours {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                match Number::from(*self).0 {
                    Repr::Whole(whole) if formatter.precision().is_none() => whole.fmt(formatter),
                    _ => self.get().fmt(formatter),
                }
            }
        }

        impl fmt::Debug for $ours {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, formatter)
            }
        }
    )*};
}
like_primitive!(Integer, Number);

impl Serialize for Number {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Repr::Whole(whole) if whole < 0 => serializer.serialize_i64(whole as i64),
            Repr::Whole(whole) => serializer.serialize_u64(whole as u64),
            Repr::Float(float) if float.is_finite() => serializer.serialize_f64(float),
            // serde_json would write null.
            Repr::Float(float) => Err(S::Error::custom(format_args!("{float} has no JSON form"))),
        }
    }
}

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let number = serde_json::Number::deserialize(deserializer)?;
        if let Some(whole) = number.as_i64() {
            return Ok(whole.into());
        }
        if let Some(whole) = number.as_u64() {
            return Ok(whole.into());
        }
        let float = number.as_f64().map(Self::from);
        float.ok_or_else(|| D::Error::custom("number out of range"))
    }
}

impl<'de> Deserialize<'de> for Integer {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let number = Number::deserialize(deserializer)?;
        number
            .as_integer()
            .ok_or_else(|| D::Error::invalid_type(Unexpected::Float(number.get()), &"an integer"))
    }
}
