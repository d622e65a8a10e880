//! Works out the zone of Flowable's JVM, which no endpoint shows, from the offsets that leak out by reading only.

use http::Method;
use jiff::Timestamp;
use jiff::civil::date;
use jiff::tz::{self, TimeZone};
use serde::Deserialize;

use super::{Page, Upstream};
use crate::Request;

/// The Gregorian calendar repeats every 400 years, and PostgreSQL's ends before a thousand of those.
const BEYOND_POSTGRESQL_MILLIS: i64 = 1000 * 146_097 * 86_400_000;

/// Winter, summer, and a day on which North America has changed its clocks and Europe has not.
const TELLING_DAYS: [(i8, i8); 3] = [(1, 15), (7, 15), (3, 20)];

/// Many zones keep the same time. Among those, one of these is the likeliest, and the easiest to recognise.
const WELL_KNOWN: [&str; 16] = [
    "UTC",
    "Europe/London",
    "Europe/Berlin",
    "Europe/Helsinki",
    "Europe/Moscow",
    "America/New_York",
    "America/Chicago",
    "America/Denver",
    "America/Los_Angeles",
    "America/Sao_Paulo",
    "Asia/Dubai",
    "Asia/Kolkata",
    "Asia/Shanghai",
    "Asia/Tokyo",
    "Australia/Sydney",
    "Pacific/Auckland",
];

/// An instant, and the JVM's offset then in seconds.
type Sighting = (Timestamp, i32);

impl Upstream {
    /// A zone that keeps the same time as the JVM's, if anything shows it.
    pub async fn detect_zone(&self, now: Timestamp) -> Option<String> {
        let year = TimeZone::UTC.to_datetime(now).year() + 1;
        let mut sightings = Vec::new();
        for (month, day) in TELLING_DAYS {
            let noon = TimeZone::UTC.to_timestamp(date(year, month, day).at(12, 0, 0, 0)).ok()?;
            sightings.extend(self.offset_sent_to_postgresql(noon).await.map(|offset| (noon, offset)));
        }
        if sightings.len() < TELLING_DAYS.len() {
            sightings = self.offsets_of_deployments().await?;
        }
        zone_that_fits(&sightings)
    }

    /// The JDBC driver writes a date with the JVM's offset, and PostgreSQL quotes one that is out of its range.
    async fn offset_sent_to_postgresql(&self, instant: Timestamp) -> Option<i32> {
        let far = instant.as_millisecond() + BEYOND_POSTGRESQL_MILLIS;
        let filter = format!(r#"{{"processInstanceId":"flowshift-zone-check","dueAfter":{far}}}"#);
        let answer = self.send(&Request::new(Method::POST, "/query/tasks").with_json(filter)).await.ok()?;
        // The message is in the database's language, but the quoted date ends its time of day with the offset.
        let (_, rest) =
            str::from_utf8(answer.body()).ok().filter(|_| answer.status() == 500)?.split_once("PSQLException")?;
        offset_seconds(rest.split(' ').find(|word| word.matches(':').count() >= 2 && word.contains(['+', '-']))?)
    }

    /// Flowable 6 prints times with the JVM's offset. Later versions print UTC, which says nothing.
    async fn offsets_of_deployments(&self) -> Option<Vec<Sighting>> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Deployment {
            deployment_time: String,
        }
        let page: Page<Deployment> =
            self.get("/repository/deployments?sort=deployTime&order=desc&size=200").await.ok()?;
        let sighting = |time: &str| Some((time.parse().ok()?, offset_seconds(time.split_once('T')?.1).unwrap_or(0)));
        let sightings: Vec<Sighting> = page.data.iter().filter_map(|row| sighting(&row.deployment_time)).collect();
        sightings.iter().any(|(_, offset)| *offset != 0).then_some(sightings)
    }
}

/// The offset that ends a time of day such as `13:00:00+01` or `17:30:00.000+05:30`.
fn offset_seconds(time: &str) -> Option<i32> {
    let (clock, offset) = time.split_at(time.find(['+', '-'])?);
    let offset = offset[1..].split(|c: char| !c.is_ascii_digit() && c != ':').next()?;
    let (hours, minutes) = offset.split_once(':').unwrap_or((offset, "0"));
    let seconds = i32::from(hours.parse::<u8>().ok()?) * 3600 + i32::from(minutes.parse::<u8>().ok()?) * 60;
    Some(if time[clock.len()..].starts_with('-') { -seconds } else { seconds })
}

fn zone_that_fits(sightings: &[Sighting]) -> Option<String> {
    let own = TimeZone::system().iana_name().map(str::to_owned);
    let all = tz::db().available().map(|name| name.to_string());
    let mut names = own.into_iter().chain(WELL_KNOWN.map(str::to_owned)).chain(all);
    let fits = |zone: TimeZone| sightings.iter().all(|(instant, offset)| zone.to_offset(*instant).seconds() == *offset);
    names.find(|name| TimeZone::get(name).is_ok_and(fits))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_offset_is_read_from_either_source() {
        assert_eq!(offset_seconds(r#"13:00:00+01\"\n"#), Some(3600));
        assert_eq!(offset_seconds("08:30:00.000-03:30"), Some(-12_600));
        assert_eq!(offset_seconds("12:00:00.000Z"), None);
    }

    #[test]
    fn three_days_are_enough_to_keep_the_same_time_all_year() {
        let noon = |month, day| TimeZone::UTC.to_timestamp(date(2031, month, day).at(12, 0, 0, 0)).unwrap();
        for name in [
            "Europe/Paris",
            "America/Toronto",
            "America/Phoenix",
            "Africa/Lagos",
            "Australia/Adelaide",
            "Asia/Kathmandu",
        ] {
            let real = TimeZone::get(name).unwrap();
            let sightings =
                TELLING_DAYS.map(|(month, day)| (noon(month, day), real.to_offset(noon(month, day)).seconds()));
            let found = TimeZone::get(&zone_that_fits(&sightings).unwrap()).unwrap();
            for instant in (1..=12).flat_map(|month| (1..=28).map(move |day| noon(month, day))) {
                assert_eq!(found.to_offset(instant), real.to_offset(instant), "{name} on {instant}");
            }
        }
    }
}
