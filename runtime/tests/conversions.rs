//! Numbers and enums, to and from primitives and text.

use std::collections::{BTreeSet, HashSet};

use protoagent_runtime::support::{parse_enum, read_constant};
use protoagent_runtime::{Error, ErrorKind, Integer, Number};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{from_value, json};

#[test]
fn a_primitive_takes_only_what_it_holds_exactly() {
    assert_eq!(i64::try_from(Integer::from(i64::MIN)), Ok(i64::MIN));
    assert_eq!(u64::try_from(Integer::from(u64::MAX)), Ok(u64::MAX));
    assert_eq!(usize::try_from(Number::from(3.0)), Ok(3));
    assert_eq!(i128::from(Integer::default()), 0);
    assert_eq!(Integer::try_from(Number::from(2.0)), Ok(2.into()));
    assert!(Integer::try_from(Number::from(2.5)).is_err());
    assert_eq!(serde_json::Value::from(Integer::from(u64::MAX)), u64::MAX);
    assert_eq!(f64::from(Integer::from(3)), 3.0);
    assert_eq!(f64::from(Number::from(0.5)), 0.5);

    assert_eq!(
        u32::try_from(Integer::from(-1)).map_err(Error::from),
        Err(Error::tool("-1 doesn't fit u32"))
    );
    assert_eq!(
        i32::try_from(Number::from(1.5)).map_err(Error::from),
        Err(Error::tool("1.5 doesn't fit i32"))
    );
    assert!(i64::try_from(Integer::from(u64::MAX)).is_err());
    for float in [f64::NAN, f64::INFINITY, 1e300, u64::MAX as f64] {
        assert!(u64::try_from(Number::from(float)).is_err(), "{float}");
    }
}

#[test]
fn arithmetic_comes_back_if_it_fits() {
    for (edge, step) in [(Integer::from(u64::MAX), 1), (Integer::from(i64::MIN), -1)] {
        assert_eq!(Integer::try_from(edge.get()), Ok(edge));
        assert!(Integer::try_from(edge.get() + step).is_err());
    }
}

#[test]
fn text_parses_without_losing_an_integer() {
    assert_eq!("18446744073709551615".parse(), Ok(Integer::from(u64::MAX)));
    assert_eq!("-7".parse(), Ok(Integer::from(-7)));
    for text in ["", "1.5", " 1", "18446744073709551616", &"9".repeat(50)] {
        assert!(text.parse::<Integer>().is_err(), "{text}");
    }
    let exact: Number = "9007199254740993".parse().unwrap();
    assert_eq!(json!(exact), json!(9_007_199_254_740_993_u64));
    assert_eq!("2.5e-1".parse(), Ok(Number::from(0.25)));
    for text in ["", "NaN", "inf", "1e999", "one"] {
        assert!(text.parse::<Number>().is_err(), "{text}");
    }
}

#[test]
fn literals_compare_without_a_suffix() {
    let (count, price) = (Integer::from(5_000_000_000_i64), Number::from(2.0));
    assert!(count == 5_000_000_000 && count > 0);
    assert_eq!(5_000_000_000, count);
    assert!(price == 2 && price > 1 && price < 2.5);
    assert_eq!(2, price);
    assert_eq!(2.0, price);
}

/// Each of these would be ambiguous with one more impl.
#[test]
fn a_programs_own_comparisons_are_still_inferred() {
    assert!(1_i64 < 2_u8.into());
    assert!(1.0_f64 < "2".parse().unwrap());
}

#[test]
fn integers_are_keys() {
    let keys = json!([3, 1e300, 3.0, -1, 1e301, u64::MAX]);
    let keys: Vec<Integer> = from_value(keys).unwrap();
    assert_eq!(HashSet::<_>::from_iter(&keys).len(), 5);
    let sorted = BTreeSet::from_iter(&keys);
    assert_eq!(json!(sorted), json!([-1, 3, u64::MAX, 1e300, 1e301]));
}

/// An enum of constants, read as generated ones are. It holds its value's position.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Size(usize);

impl Serialize for Size {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        json!([1, "1", 2.5, true, "huge"])[self.0].serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Size {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        read_constant(deserializer, &[0, 1, 2, 3, 4].map(Self))
    }
}

#[test]
fn an_enum_is_parsed_as_a_string_before_a_number_or_a_boolean() {
    for (position, text) in ["1.0", "1", "2.5", "true", "huge"].into_iter().enumerate() {
        assert_eq!(parse_enum(text), Ok(Size(position)));
    }
    let message = r#"expected one of [1,"1",2.5,true,"huge"], not "\"huge\"""#;
    let error = Error::new(ErrorKind::Arguments, message);
    assert_eq!(parse_enum::<Size>("\"huge\""), Err(error));
}
