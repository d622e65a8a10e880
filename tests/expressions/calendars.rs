//! Due dates, timers and date patterns, around changes of summer time.
//!
//! A case is the text `KIND ZONE NOW DECLARED SOURCE`. A zone of `jvm` is for what Flowable reads in the JVM's own.

use fastrand::Rng;
use flowshift_engine::definition::TimerKind;
use flowshift_engine::time::{Calendar, DatePattern, TimeZone, Timestamp};
use flowshift_engine::value::{Json, Value};
use flowshift_engine::{Dialect, Error};

use crate::comparison::Comparison;
use crate::grammar::{Grammar, Rule};
use crate::variables::pick;

const TIMES: Grammar = Grammar {
    special,
    rules: &[
        Rule {
            kind: 'C',
            leaves: "",
            branches: "dueDate jvm @N 0 @D ¦ dueDate jvm @N 0 @Q ¦ duration @Z @N 0 @P ¦ duration @Z @N 0 @Q ¦ duration @Z @N 0 @I ¦ \
                cycle @Z @N 0 R@r/@I ¦ cycle @Z @N 0 R@r/@P ¦ cycle @Z @N @u R@c/@T/@P ¦ cycle @Z @N 0 @K ¦ cycle @Z @N 0 @K ¦ \
                duration jvm @N 0 Sun Oct 27 02:30:00 UTC 2030/@P ¦ formatDate jvm @N 0 @F ¦ readDate jvm @N 0 @W",
        },
        Rule {
            kind: 'Z',
            leaves: "UTC ¦ Europe/Berlin ¦ Europe/Berlin ¦ America/New_York ¦ Asia/Shanghai",
            branches: "",
        },
        Rule { kind: 'I', leaves: "@T/@P ¦ @T/@P ¦ @P/@T ¦ @T/@T ¦ @D/@P ¦ @T", branches: "" },
        Rule { kind: 'r', leaves: " ¦ 0 ¦ 1 ¦ 3 ¦ 50 ¦ x", branches: "" },
        Rule { kind: 'c', leaves: "1 ¦ 2 ¦ 4", branches: "" },
        Rule { kind: 'u', leaves: "3 ¦ 5 ¦ 2147483647", branches: "" },
        Rule {
            kind: 'P',
            leaves: "PT@nH ¦ PT@nM ¦ P@nD ¦ P@nD ¦ P@nM ¦ P1Y@nM ¦ P@nDT@nH@nM@nS ¦ PT4320H",
            branches: "",
        },
        Rule {
            kind: 'Q',
            leaves: "@P ¦ @P ¦ @P ¦ P@nW ¦ P1W@nD ¦ P-@nD ¦ PT-@nM ¦ PT1.5S ¦ PT1,5S ¦ PT1.5H ¦ P ¦ PT ¦ P1DT ¦ P@nH ¦ P1d ¦ Pt1h ¦ \
                P1D1M ¦ P+1D ¦ -P1D ¦ PT0S ¦ 5 minutes",
            branches: "",
        },
        Rule { kind: 'n', leaves: "1 ¦ 1 ¦ 2 ¦ 7 ¦ 24 ¦ 30 ¦ 180", branches: "" },
        Rule { kind: 'T', leaves: "@YT@H:30:00@z", branches: "" },
        Rule {
            kind: 'D',
            leaves: "@T ¦ @T ¦ @Y ¦ @YT@H ¦ @YT@H:15@z ¦ @YT@H:15:07.25@z ¦ @YT@H:15:07.123456789Z ¦ 2030 ¦ 2030-02 ¦ 2030-02-30 ¦ \
                2030-13-01 ¦ 2030-1-2 ¦ @YT24:00:00 ¦ @YT3:4:5 ¦ @Y 10:00:00 ¦ @YT10:60:00 ¦ @YT10:00:00+0800 ¦ tomorrow",
            branches: "",
        },
        Rule {
            kind: 'Y',
            leaves: "2030-03-30 ¦ 2030-03-31 ¦ 2030-10-26 ¦ 2030-10-27 ¦ 2030-01-31 ¦ 2028-02-29",
            branches: "",
        },
        Rule { kind: 'H', leaves: "00 ¦ 01 ¦ 02 ¦ 02 ¦ 03 ¦ 23", branches: "" },
        Rule { kind: 'z', leaves: " ¦  ¦ Z ¦ +08:00 ¦ -05:30 ¦ +02", branches: "" },
        Rule {
            kind: 'K',
            leaves: "@s @s @h @d @m ? ¦ @s @s @h ? @m @w ¦ 0 @s @h @d * ? @y ¦ 0 0/5 * * * ? ¦ 0 0 * * * ¦ 0 0 0 * * *",
            branches: "",
        },
        Rule { kind: 's', leaves: "0 ¦ 0 ¦ 30 ¦ * ¦ 0/15 ¦ */7 ¦ 10,40 ¦ 50-10 ¦ 5-45/20", branches: "" },
        Rule { kind: 'h', leaves: "* ¦ 0 ¦ 2 ¦ 2 ¦ 3 ¦ 9-17 ¦ 22-2 ¦ 0/2 ¦ 1,2", branches: "" },
        Rule { kind: 'd', leaves: "* ¦ * ¦ 1 ¦ 31 ¦ 29 ¦ L ¦ L-2 ¦ 1/10 ¦ 27,31 ¦ 28-3", branches: "" },
        Rule { kind: 'm', leaves: "* ¦ * ¦ * ¦ 2 ¦ 3,10 ¦ jan-mar ¦ NOV-FEB ¦ 1/3", branches: "" },
        Rule {
            kind: 'w', leaves: "* ¦ 1 ¦ MON-FRI ¦ SAT,SUN ¦ 6L ¦ FRIL ¦ 1#5 ¦ MON#1 ¦ L ¦ 6-2 ¦ 2/2", branches: ""
        },
        Rule { kind: 'y', leaves: "* ¦ 2030 ¦ 2031-2033 ¦ 2020", branches: "" },
        Rule {
            kind: 'F',
            leaves: "dd/MM/yyyy ¦ d.M.yy hh:mm ¦ yyyy-MM-dd'T'HH:mm:ss.SSS ¦ yyyyMMdd ¦ y年M月 'o''clock' H S",
            branches: "",
        },
        Rule {
            kind: 'W',
            leaves: "dd/MM/yyyy=@e/@e/2030 ¦ dd/MM/yyyy=@e/@e/2030 extra ¦ d.M.yy hh:mm=@e.@e.@e @e:@e ¦ yyyyMMdd=2030@e@e ¦ \
                yyyy-MM-dd HH:mm=@Y @H:30 ¦ yyyy-MM-dd=@e ¦ yyyy-MM-dd=2030- @e-@e",
            branches: "",
        },
        Rule { kind: 'e', leaves: "1 ¦ 02 ¦ 12 ¦ 13 ¦ 31 ¦ 00 ¦ 99 ¦ x", branches: "" },
    ],
};

/// The present: within two days of a change of clocks in Berlin or New York, or of a month's end.
fn special(_: char, rng: &mut Rng) -> String {
    let anchors =
        ["2030-03-31T01:00Z", "2030-10-27T01:00Z", "2030-03-10T07:00Z", "2030-01-31T12:00Z", "2028-02-29T12:00Z"];
    let anchor = Timestamp::from(pick(rng, &anchors).parse::<jiff::Timestamp>().unwrap());
    anchor.plus_millis(rng.i64(-96..96) * 1_800_000 + pick(rng, &[0, 0, 1, 999, 61_500])).millis().to_string()
}

struct Case<'a> {
    kind: &'a str,
    zone: TimeZone,
    now: Timestamp,
    /// The count that a cycle began with, or 0 before its first firing.
    declared: i32,
    source: &'a str,
    /// The date to read by a pattern.
    text: &'a str,
}

impl<'a> Case<'a> {
    fn parse(case: &'a str, jvm: &TimeZone) -> Option<Self> {
        let [kind, zone, now, declared, rest] = case.splitn(5, ' ').collect::<Vec<_>>()[..] else { return None };
        let (source, text) = rest.split_once('=').unwrap_or((rest, ""));
        let zone = if zone == "jvm" { jvm.clone() } else { TimeZone::get(zone).ok()? };
        Some(Self {
            kind,
            zone,
            now: Timestamp::from_millis(now.parse().ok()?),
            declared: declared.parse().ok()?,
            source,
            text,
        })
    }

    fn answer(&self, dialect: Dialect) -> Option<Result<Value, Error>> {
        let calendar = Calendar { now: self.now, zone: &self.zone, dialect };
        let first =
            |kind| calendar.first_firing(kind, &self.source.into(), false).map(|firing| Value::Date(firing.due));
        Some(match self.kind {
            "dueDate" => first(TimerKind::Date),
            "duration" => first(TimerKind::Duration),
            "cycle" if self.declared == 0 => match first(TimerKind::Cycle) {
                Err(error) if error.to_string().starts_with("Due date could not be determined") => Ok(Value::Null),
                due => due,
            },
            "cycle" => {
                // The oracle is given the cycle after its count has been lowered.
                let (count, rest) = self.source.strip_prefix('R')?.split_once('/')?;
                let stored = format!("R{}/{rest}", count.parse::<i32>().ok()? + 1);
                let next = calendar.next_firing(&stored, &format!("R{}/P1D", self.declared), None);
                next.map(|firing| firing.map(|firing| Value::Date(firing.due)).into())
            }
            "formatDate" => Ok(DatePattern::parse(self.source).ok()?.format(self.now, &self.zone).into()),
            _ if self.text.is_empty() => return None,
            _ => DatePattern::parse(self.source)
                .ok()?
                .read(self.text, &calendar)
                .map(|date| date.map(Value::Date).into()),
        })
    }
}

#[tokio::test]
async fn calendars_give_flowables_dates() {
    let calendars = Comparison {
        grammar: &TIMES,
        start: ('C', 1),
        quick_count: 2000,
        least_values: 70,
        most_refusals: 3,
        native: |case, instance| Case::parse(case, &instance.zone)?.answer(instance.dialect),
        question: |case, oracle| {
            let case = Case::parse(case, &oracle.zone).unwrap();
            Json::from_iter([
                ("kind", case.kind.into()),
                ("source", case.source.into()),
                ("text", case.text.into()),
                ("zone", case.zone.iana_name().unwrap().into()),
                ("now", case.now.millis().into()),
                ("declared", i64::from(case.declared).into()),
            ])
        },
    };
    calendars.run().await;
}
