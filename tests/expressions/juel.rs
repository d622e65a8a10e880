//! The expression language, over every type of value.

use fastrand::Rng;
use flowshift_engine::Error;
use flowshift_engine::expr::{Expression, implemented_methods};
use flowshift_engine::value::{Json, Value};

use crate::comparison::{Comparison, question};
use crate::grammar::{Grammar, Rule};
use crate::oracle::wire;
use crate::scope::Instance;
use crate::variables::{double_literal, pick};

const JUEL: Grammar = Grammar {
    special,
    rules: &[
        Rule {
            kind: 'E',
            leaves: "",
            branches: "${@x} ¦ ${@x} ¦ ${@x} ¦ ${@b} ¦ ${@b} ¦ ${@n} ¦ ${@n} ¦ #{ @x } ¦  a ${@x}\\${b} ${@x}  ¦ ${@w} ¦ ${@w} ¦ \
                ${@m} ¦ ${@m}${@v} ¦ @g",
        },
        // Anything.
        Rule {
            kind: 'x', leaves: "", branches: "@b ¦ @n ¦ @n ¦ @s ¦ @s ¦ @d ¦ @t ¦ @j ¦ @c ¦ @p ¦ @p ¦ @a"
        },
        Rule { kind: 'a', leaves: "@v ¦ @v ¦ @v ¦ @l ¦ @l", branches: "" },
        Rule {
            kind: 'v',
            leaves: "none ¦ yes ¦ no ¦ short ¦ int ¦ int2 ¦ long ¦ long2 ¦ double ¦ double2 ¦ decimal ¦ decimal2 ¦ big ¦ text ¦ \
                text2 ¦ date ¦ date2 ¦ instant ¦ day ¦ time ¦ uuid ¦ bytes ¦ list ¦ rows ¦ set ¦ map ¦ json ¦ array ¦ missing",
            branches: "",
        },
        Rule {
            kind: 'l',
            leaves: "null ¦ true ¦ 0 ¦ 1 ¦ 2 ¦ 2.5 ¦ '' ¦ 'a' ¦ 'k' ¦ '1' ¦ '5.0' ¦ 'true'",
            branches: "",
        },
        Rule {
            kind: 'b',
            leaves: "yes ¦ no ¦ true ¦ false ¦ none ¦ text",
            branches: "@n @R @n ¦ @n @R @n ¦ (@x) @R (@x) ¦ @a @R @a ¦ @a @R @a ¦ @s @R @s ¦ @t @R @t ¦ @d @R @n ¦ @b && @b ¦ \
                @b or @b ¦ (@b) and (@b) ¦ @b || @b ¦ !(@b) ¦ not @b ¦ empty @p ¦ empty @a ¦ not empty (@x) ¦ \
                @S.contains(@s) ¦ @S.startsWith(@s) ¦ @S.endsWith(@s) ¦ @S.equalsIgnoreCase(@s) ¦ (@x).equals(@x) ¦ \
                @S.isEmpty() ¦ @S.blank ¦ @c.contains(@x) ¦ @c.isEmpty() ¦ @c.containsAll(@c) ¦ map.containsKey(@k) ¦ \
                map.containsValue(@a) ¦ @j.has(@k) ¦ @j.hasNonNull(@k) ¦ @j.asBoolean() ¦ @j.isMissingNode() ¦ \
                date.before(date2) ¦ @t.isAfter(@t) ¦ execution.hasVariable('@v') ¦ vars:@F(@v, @a) ¦ vars:@F(@v, @x) ¦ \
                var:@F('@v', @n) ¦ variables:@G(@v) ¦ vars:contains(@v, @a, @a) ¦ vars:containsAny(@v, @a, @a)",
        },
        Rule {
            kind: 'R', leaves: "== ¦ == ¦ != ¦ < ¦ <= ¦ > ¦ >= ¦ eq ¦ ne ¦ lt ¦ le ¦ gt ¦ ge", branches: ""
        },
        Rule {
            kind: 'F', leaves: "eq ¦ equals ¦ ne ¦ lt ¦ lte ¦ gt ¦ gte ¦ contains ¦ containsAny", branches: ""
        },
        Rule { kind: 'G', leaves: "exists ¦ empty ¦ isEmpty ¦ notEmpty ¦ isNotEmpty ¦ contains", branches: "" },
        Rule {
            kind: 'n',
            leaves: "short ¦ int ¦ int2 ¦ long ¦ long2 ¦ double ¦ double2 ¦ decimal ¦ decimal2 ¦ big ¦ none ¦ text ¦ 0 ¦ 1 ¦ 3 ¦ \
                100 ¦ 9223372036854775807 ¦ 0.1 ¦ 100.10 ¦ .5 ¦ 2. ¦ 1e3 ¦ '2' ¦ '2.50' ¦ '' ¦ json.f ¦ json.long ¦ json.big",
            branches: "@n @O @n ¦ @n @O @n ¦ (@n @O @n) ¦ @a @O @a ¦ -@n ¦ -(@x) ¦ (@b ? (@n) : (@n)) ¦ @d ¦ @d ¦ @S.length() ¦ \
                @S.indexOf(@s) ¦ @S.lastIndexOf(@s) ¦ (@x).compareTo(@x) ¦ @S.compareTo(@s) ¦ @t.compareTo(@t) ¦ @c.size() ¦ \
                list.indexOf(@a) ¦ @j.size() ¦ @j.asInt() ¦ @j.asLong(@i) ¦ @j.asDouble() ¦ @j.intValue() ¦ \
                @j.decimalValue() ¦ (@n).intValue() ¦ (@n).longValue() ¦ (@n).doubleValue() ¦ (@n).shortValue() ¦ \
                @d.scale() ¦ @d.precision() ¦ @d.signum() ¦ @d.toBigInteger() ¦ big.divide(@n) ¦ date.time ¦ @t.year ¦ \
                @t.dayOfYear ¦ date.day ¦ date.hours ¦ instant.toEpochMilli()",
        },
        Rule { kind: 'O', leaves: "+ ¦ + ¦ - ¦ * ¦ / ¦ % ¦ div ¦ mod", branches: "" },
        Rule { kind: 'i', leaves: "0 ¦ 1 ¦ 2 ¦ 3 ¦ -1 ¦ 13 ¦ int ¦ int ¦ '1' ¦ 1.9", branches: "" },
        Rule {
            kind: 'd',
            leaves: "decimal ¦ decimal2",
            branches: "@d.add(@n) ¦ @d.subtract(@n) ¦ @d.multiply(@n) ¦ @d.divide(@n) ¦ @d.divide(@n, @r) ¦ \
                @d.divide(@n, @i, @r) ¦ @d.setScale(@i, @r) ¦ @d.setScale(@i) ¦ @d.negate() ¦ @d.abs() ¦ @d.min(@n) ¦ \
                @d.max(@n) ¦ @d.stripTrailingZeros() ¦ (@d @O @n)",
        },
        Rule {
            kind: 'r',
            leaves: "0 ¦ 1 ¦ 2 ¦ 3 ¦ 4 ¦ 5 ¦ 6 ¦ 7 ¦ 8 ¦ int ¦ 'HALF_UP' ¦ 'HALF_EVEN' ¦ 'DOWN'",
            branches: "",
        },
        Rule { kind: 's', leaves: "", branches: "@S ¦ @S ¦ @S ¦ @S ¦ @S ¦ @S ¦ @a" },
        Rule {
            kind: 'S',
            leaves: "text ¦ text2 ¦ 'a' ¦ '' ¦ ',' ¦ \"it's\" ¦ 'a\\'b\\\\' ¦ 'abc' ¦ '10' ¦ 'ß' ¦ json.a ¦ authenticatedUserId",
            branches: "@S.trim() ¦ @S.strip() ¦ @S.toLowerCase() ¦ @S.toUpperCase() ¦ @S.concat(@s) ¦ @S.substring(@i) ¦ \
                @S.substring(@i, @i) ¦ @S.replace(@S, @S) ¦ @S.split(',')[@i] ¦ @S.split('\\\\.')[0] ¦ (@x).toString() ¦ \
                @d.toPlainString() ¦ @j.asText() ¦ @j.asText(@s) ¦ @j.textValue() ¦ vars:base64(@v) ¦ date:format(@t)",
        },
        Rule {
            kind: 't',
            leaves: "date ¦ date2 ¦ instant ¦ day ¦ time",
            branches: "date.toInstant() ¦ instant.plusSeconds(@i) ¦ instant.minusMillis(long) ¦ day.plusDays(long) ¦ \
                day.minusMonths(@i) ¦ day.plusYears(@i) ¦ day.plusWeeks(@i) ¦ day.atStartOfDay() ¦ time.toLocalDate() ¦ \
                time.plusHours(long) ¦ time.plusMonths(@i) ¦ time.minusMinutes(@i)",
        },
        Rule {
            kind: 'j',
            leaves: "json ¦ array",
            branches: "json.get(@k) ¦ json.path(@k) ¦ @j.path(@k) ¦ array.get(@i) ¦ json.items",
        },
        Rule {
            kind: 'k',
            leaves: "'k' ¦ 'a' ¦ 'n' ¦ 't' ¦ 'long' ¦ 'big' ¦ 'f' ¦ 'digits' ¦ 'fraction' ¦ 'items' ¦ 'o' ¦ 'e' ¦ 'z' ¦ @i ¦ @a",
            branches: "",
        },
        Rule { kind: 'c', leaves: "list ¦ list ¦ set ¦ hashSet ¦ rows[1] ¦ map.items", branches: "" },
        // Properties.
        Rule {
            kind: 'p',
            leaves: "json.k ¦ json.o.k ¦ json.z.z ¦ map.k ¦ map.z ¦ rows[0].k ¦ hashMap ¦ execution.tenantId",
            branches: "json[@k] ¦ json.items[@i] ¦ array[@k] ¦ map[@k] ¦ hashMap[@a] ¦ list[@k] ¦ @v[@k] ¦ @p[@k] ¦ list.get(@i) ¦ \
                map.get(@k) ¦ map.getOrDefault(@k, @a) ¦ execution.getVariable('@v') ¦ vars:get(@v) ¦ vars:get((text)) ¦ \
                vars:getOrDefault(@v, @x) ¦ @b ? @x : @x ¦ @v['@P'] ¦ map.keySet().contains(@k) ¦ map.values().size()",
        },
        Rule {
            kind: 'P',
            leaves: "empty ¦ blank ¦ length ¦ size ¦ time ¦ year ¦ date ¦ minutes ¦ second ¦ monthValue ¦ epochSecond ¦ infinite",
            branches: "",
        },
        // Changes to variables.
        Rule {
            kind: 'm',
            leaves: "",
            branches: "list.add(@o) ¦ list.add(@i, @o) ¦ list.remove(@k) ¦ list.set(@i, @o) ¦ list.addAll(set) ¦ list.clear() ¦ \
                set.add(@o) ¦ set.remove(@a) ¦ rows[1].add(@o) ¦ rows.get(0).put(@k, @o) ¦ map.put('@P', @o) ¦ map.remove(@k) ¦ \
                json.put('z', @o) ¦ json.o.put('k', @o).put('z', 1) ¦ json.remove(@k) ¦ json.putArray('z').add(@o) ¦ \
                json.putObject('o').putNull('z') ¦ json.set('z', array) ¦ array.add(@o) ¦ array.addObject().put('z', 1) ¦ \
                array.remove(@i) ¦ vars:get(list).add(@o) ¦ execution.getVariable('map').put('z', @o) ¦ \
                execution.setVariable('@v', @o) ¦ execution.setVariableLocal('z', @o) ¦ execution.removeVariable('@v')",
        },
        Rule {
            kind: 'o',
            leaves: "@l ¦ int ¦ long2 ¦ double2 ¦ text ¦ none ¦ short ¦ big ¦ date ¦ day ¦ uuid ¦ no",
            branches: "",
        },
        // What can be assigned to, and much that cannot.
        Rule {
            kind: 'A',
            leaves: "",
            branches: "${@v} ¦ ${@v[@k]} ¦ ${json[@k][@k]} ¦ ${json.y.z.k} ¦ ${array[@i]} ¦ ${list[@i]} ¦ ${map.z} ¦ ${rows[0].k} ¦ \
                ${rows[1][@i]} ¦ ${@n} ¦ a${@v}",
        },
        Rule { kind: 'U', leaves: "", branches: "${@b} ¦ ${@n} ¦ \n ${@x}\t ¦ ${@m}${@v}${@v}${@v} ¦ ${@m} ${@S}" },
        Rule { kind: 'D', leaves: "", branches: "${@f} ${@f + decimal * 0}" },
    ],
};

fn special(kind: char, rng: &mut Rng) -> String {
    match kind {
        // Any method on any value. Where the engine finds no such method, Java must find none either.
        'w' => {
            let (name, count) = pick(rng, &implemented_methods().iter().collect::<Vec<_>>());
            format!("{}.{name}({})", pick(rng, &["@v", "@v", "@v", "json.path(@k)"]), vec!["@o"; *count].join(", "))
        }
        'f' => double_literal(rng),
        // Text that is seldom an expression.
        _ => {
            let pieces =
                "${ ${ #{ } } \\ $ ( ) [ ] . , ? : ! - = == & 1 1e 1.e1 ' 'a' \" int text empty not and f(1) \u{a0} 名";
            let pieces: Vec<_> = pieces.split(' ').chain([" "]).collect();
            format!("${{{}}}", (0..rng.usize(..6)).map(|_| pick(rng, &pieces)).collect::<String>())
        }
    }
}

/// `None` where `check` would not let the expression run.
fn runnable(source: &str) -> Option<Expression> {
    let expression = Expression::parse(source).unwrap_or_else(|error| Expression::unparsable(source, error));
    let inspection = expression.inspect(false);
    (inspection.unsupported.is_empty() && inspection.beans.is_empty()).then_some(expression)
}

fn evaluate(source: &str, instance: &mut Instance) -> Option<Result<Value, Error>> {
    Some(runnable(source)?.evaluate(instance))
}

const EXPRESSIONS: Comparison = Comparison {
    grammar: &JUEL,
    start: ('E', 4),
    quick_count: 5000,
    least_values: 50,
    most_refusals: 1,
    native: evaluate,
    question: |source, _| question("expression", source),
};

#[tokio::test]
async fn expressions_give_what_flowable_gives() {
    EXPRESSIONS.run().await;
}

#[tokio::test]
async fn doubles_print_and_become_decimals_as_in_java() {
    Comparison { start: ('D', 1), quick_count: 1000, least_values: 100, most_refusals: 0, ..EXPRESSIONS }.run().await;
}

#[tokio::test]
async fn assignments_change_what_flowable_changes() {
    const ASSIGNED: Value = Value::Long(42);
    let assignments = Comparison {
        start: ('A', 2),
        quick_count: 500,
        least_values: 40,
        most_refusals: 5,
        native: |source, instance| Some(runnable(source)?.assign(instance, ASSIGNED).map(|()| Value::Null)),
        question: |source, _| {
            Json::from_iter([("kind", "assignment".into()), ("source", source.into()), ("value", wire(&ASSIGNED))])
        },
        ..EXPRESSIONS
    };
    assignments.run().await;
}

#[tokio::test]
async fn juel_scripts_give_what_flowable_gives() {
    let scripts = Comparison {
        start: ('U', 3),
        quick_count: 1000,
        most_refusals: 5,
        native: |source, instance| {
            let script = runnable(source)
                .filter(|_| !["var:", "vars:", "variables:", "date:"].iter().any(|prefix| source.contains(prefix)))?;
            let result = script.evaluate_as_script(instance);
            Some(instance.keep(result))
        },
        question: |source, _| question("juel", source),
        ..EXPRESSIONS
    };
    scripts.run().await;
}
