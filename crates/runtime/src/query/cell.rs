use std::borrow::Cow;

use flowshift_engine::time::Timestamp;
use flowshift_engine::{Name, PublicId};

/// What a row holds in one [`super::Column`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Cell<'a> {
    #[default]
    Null,
    Text(Cow<'a, str>),
    /// Text too, but made without allocating.
    Id(PublicId<'static>),
    Number(i64),
    Time(Timestamp),
    Flag(bool),
}

impl Cell<'_> {
    pub fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            Self::Id(id) => Some(id.as_str()),
            _ => None,
        }
    }

    pub(crate) fn as_number(&self) -> Option<i64> {
        match *self {
            Self::Number(number) | Self::Time(Timestamp(number)) => Some(number),
            Self::Flag(flag) => Some(flag.into()),
            _ => None,
        }
    }

    pub fn into_owned(self) -> Cell<'static> {
        match self {
            Self::Null => Cell::Null,
            Self::Text(text) => Cell::Text(text.into_owned().into()),
            Self::Id(id) => Cell::Id(id),
            Self::Number(number) => Cell::Number(number),
            Self::Time(time) => Cell::Time(time),
            Self::Flag(flag) => Cell::Flag(flag),
        }
    }
}

macro_rules! cell_from {
    ($($source:ty: |$value:ident| $cell:expr;)+) => {$(
        impl<'a> From<$source> for Cell<'a> {
            fn from($value: $source) -> Self {
                $cell
            }
        }
    )+};
}

cell_from! {
    &'a str: |text| Self::Text(text.into());
    &'a Name: |text| Self::Text(Cow::Borrowed(text));
    &'a String: |text| Self::Text(text.into());
    String: |text| Self::Text(text.into());
    i32: |number| Self::Number(number.into());
    u32: |number| Self::Number(number.into());
    i64: |number| Self::Number(number);
    Timestamp: |time| Self::Time(time);
    bool: |flag| Self::Flag(flag);
    PublicId<'a>: |id| match id {
        PublicId::Native(text) => Self::Id(PublicId::Native(text)),
        PublicId::Alias(alias) => alias.into(),
    };
}

impl<'a, T: Into<Cell<'a>>> From<Option<T>> for Cell<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}
