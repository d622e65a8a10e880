//! Decoding of result rows, by position, for both drivers.

use std::fmt;

use base64::{display::Base64Display, prelude::BASE64_STANDARD};
use chrono::NaiveDateTime;
use flowshift_engine::Name;
use flowshift_engine::time::{LocalDateTime, TimeZone, Timestamp};
use serde::{Serialize, Serializer};
use sqlx::error::UnexpectedNullError;
use sqlx::{Decode, MySql, Postgres, Row as _, Type, mysql::MySqlRow, postgres::PgRow};

/// A row that can be read from every table that has its columns.
pub trait Row: Sized + Send + Unpin {
    const COLUMNS: &'static [Column];

    fn read(cells: &mut Cells<'_>) -> sqlx::Result<Self>;
}

/// Where a field comes from. A column that the table lacks, as in an older schema, reads as null.
pub struct Column {
    /// The first of these that the table has is read.
    pub names: &'static [&'static str],
    /// The column holds the id of a row of `ACT_GE_BYTEARRAY`, whose bytes are wanted.
    pub indirect: bool,
}

/// Declares a [`Row`]. It serializes under its column names, without the nulls.
macro_rules! row {
    ($(#[$doc:meta])* $name:ident { $($(#[$note:meta])* $field:ident: $kind:ty = $column:literal $(| $other:literal)*,)* }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, serde::Serialize)]
        pub struct $name {
            $(
                $(#[$note])*
                #[serde(rename = $column, skip_serializing_if = "crate::source::cells::Cell::is_null")]
                pub $field: $kind,
            )*
        }

        impl $crate::source::cells::Row for $name {
            const COLUMNS: &'static [$crate::source::cells::Column] = &[$($crate::source::cells::Column {
                names: &[$column $(, $other)*],
                indirect: <$kind as $crate::source::cells::Cell>::INDIRECT,
            },)*];

            fn read(cells: &mut $crate::source::cells::Cells<'_>) -> sqlx::Result<Self> {
                Ok(Self { $($field: $crate::source::cells::Cell::read(cells)?,)* })
            }
        }
    };
}
pub(crate) use row;

/// Decodes the rows of one statement.
pub struct Decoder {
    /// For each field, from the lowest bit up, whether the statement selects it.
    selected: u64,
    /// The last text of each column. Neighbouring rows mostly name the same instance, definition or type, and share it.
    texts: Vec<Option<Name>>,
}

impl Decoder {
    pub fn new(selected: u64) -> Self {
        Self { selected, texts: vec![None; selected.count_ones() as usize] }
    }

    pub fn decode<R: Row>(&mut self, row: DriverRow<'_>) -> sqlx::Result<R> {
        R::read(&mut Cells { row, selected: self.selected, position: 0, texts: &mut self.texts })
    }
}

pub enum DriverRow<'r> {
    Postgres(&'r PgRow),
    MySql(&'r MySqlRow),
}

/// A cursor over the cells of one row.
pub struct Cells<'r> {
    row: DriverRow<'r>,
    /// Of the remaining fields.
    selected: u64,
    position: usize,
    texts: &'r mut [Option<Name>],
}

impl<'r> Cells<'r> {
    /// Unchecked, because the declared types differ in ways that do not matter: integer widths, MySQL's binary
    /// collation for text, and its `TIMESTAMP` beside `DATETIME`.
    fn next<T>(&mut self) -> sqlx::Result<Option<T>>
    where
        T: Decode<'r, Postgres> + Decode<'r, MySql> + Type<Postgres> + Type<MySql>,
    {
        let is_selected = self.selected & 1 == 1;
        self.selected >>= 1;
        if !is_selected {
            return Ok(None);
        }
        self.position += 1;
        match self.row {
            DriverRow::Postgres(row) => row.try_get_unchecked(self.position - 1),
            DriverRow::MySql(row) => row.try_get_unchecked(self.position - 1),
        }
    }

    fn next_text(&mut self) -> sqlx::Result<Option<Name>> {
        let Some(text) = self.next::<&str>()? else { return Ok(None) };
        let last = &mut self.texts[self.position - 1];
        if last.as_deref() != Some(text) {
            *last = Some(text.into());
        }
        Ok(last.clone())
    }
}

/// The type of a field of a [`Row`].
pub trait Cell: Sized {
    const INDIRECT: bool = false;

    fn read(cells: &mut Cells<'_>) -> sqlx::Result<Self>;

    fn is_null(&self) -> bool {
        false
    }
}

impl Cell for Name {
    fn read(cells: &mut Cells<'_>) -> sqlx::Result<Self> {
        cells.next_text()?.ok_or_else(|| sqlx::Error::Decode(UnexpectedNullError.into()))
    }
}

impl Cell for Option<Name> {
    fn read(cells: &mut Cells<'_>) -> sqlx::Result<Self> {
        cells.next_text()
    }

    fn is_null(&self) -> bool {
        self.is_none()
    }
}

/// MyBatis reads a null flag as false.
impl Cell for bool {
    fn read(cells: &mut Cells<'_>) -> sqlx::Result<Self> {
        Ok(cells.next()?.unwrap_or(false))
    }
}

macro_rules! nullable {
    ($($kind:ty, from $stored:ty, by $convert:expr, indirect $indirect:literal;)*) => {$(
        impl Cell for Option<$kind> {
            const INDIRECT: bool = $indirect;

            fn read(cells: &mut Cells<'_>) -> sqlx::Result<Self> {
                Ok(cells.next::<$stored>()?.map($convert))
            }

            fn is_null(&self) -> bool {
                self.is_none()
            }
        }
    )*};
}

nullable! {
    i64, from i64, by i64::from, indirect false;
    Double, from f64, by |number| Double(number.to_bits()), indirect false;
    WallTime, from NaiveDateTime, by WallTime, indirect false;
    Binary, from Vec<u8>, by Binary, indirect false;
    ByteArray, from Vec<u8>, by |bytes| ByteArray(Binary(bytes)), indirect true;
}

/// A double by its bits, so that a row holding NaN equals itself.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Double(u64);

impl Double {
    pub fn get(self) -> f64 {
        f64::from_bits(self.0)
    }
}

/// What the wall clock of Flowable's JVM showed: the tables keep no zone.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct WallTime(NaiveDateTime);

impl WallTime {
    /// Milliseconds since the epoch, had the clock been in UTC.
    pub fn as_utc_millis(self) -> i64 {
        self.0.and_utc().timestamp_millis()
    }

    /// In the hour that autumn repeats, the JDBC drivers read the later instant, and so does Flowable.
    pub fn in_zone(self, zone: &TimeZone) -> Timestamp {
        let wall = LocalDateTime::from_wall_millis(self.as_utc_millis()).to_civil();
        let instant = zone.to_ambiguous_timestamp(wall).later();
        // Only the last day of the year 9999 is out of range, where the offset no longer matters.
        instant.map_or(Timestamp::from_millis(self.as_utc_millis()), Timestamp::from)
    }
}

impl fmt::Display for WallTime {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// The bytes of a binary column.
#[derive(Debug, Clone, PartialEq)]
pub struct Binary(pub Vec<u8>);

/// The bytes of the row of `ACT_GE_BYTEARRAY` that a column points at.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ByteArray(Binary);

impl ByteArray {
    pub fn bytes(&self) -> &[u8] {
        &self.0.0
    }
}

/// As text, because JSON has no number for NaN or the infinities.
impl Serialize for Double {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("{:?}", self.get()))
    }
}

impl Serialize for WallTime {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl Serialize for Binary {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&Base64Display::new(&self.0, &BASE64_STANDARD))
    }
}
