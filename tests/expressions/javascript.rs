//! JavaScript tasks against Nashorn.

use flowshift_engine::script;

use crate::comparison::{Comparison, question};
use crate::grammar::{Grammar, Rule};

const JAVASCRIPT: Grammar = Grammar {
    special: |kind, _| panic!("no rule for {kind}"),
    rules: &[
        Rule {
            kind: 'P',
            leaves: "",
            branches: "@x ¦ @x ¦ @n ¦ @S\n@x ¦ var p = @x, q = @n; @S; @S; p ¦ var q = 1\n@S\nq ¦ @S",
        },
        Rule {
            kind: 'S',
            leaves: "p = @a ¦ execution.setVariable('out', @a) ¦ @m",
            branches: "execution.setVariable('out', @x) ¦ execution.setVariable('@v', @x) ¦ var p = @x ¦ q = @n ¦ int = @n ¦ \
                int += @n ¦ text += @x ¦ int++ ¦ --double2 ¦ if (@b) { @S } else { @S } ¦ if (@x) @S ¦ @m ¦ @m ¦ \
                for (var k = 0; k < 3; k += 1) { @S; if (@b) continue; q = k } ¦ \
                for (var at = 0; at < list.size(); at++) { p = list.get(at); if (@b) break } ¦ \
                switch (@s) { case 'a': @S; break; case 'abc': q = 2; default: @S } ¦ if (@b) throw new Error(@s) ¦ \
                execution.removeVariable('@v') ¦ var row = rows.get(0); @m; row.put('z', @o) ¦ \
                var kept = list; @S; kept.add(@o); execution.setVariable('list', kept) ¦ // @x\n/* ; */",
        },
        Rule {
            kind: 'm',
            leaves: "list.add(@o) ¦ list.remove(int) ¦ set.add(@o) ¦ map.put('z', @o) ¦ json.put('z', @o) ¦ array.add(@o) ¦ \
                json.get('o').put('k', @o) ¦ json.putArray('z').add(@o) ¦ rows.get(1).clear() ¦ map.remove('k')",
            branches: "",
        },
        Rule { kind: 'o', leaves: "1 ¦ 2.5 ¦ int ¦ int + 1 ¦ long ¦ text ¦ text + 'a' ¦ yes", branches: "" },
        Rule { kind: 'x', leaves: "", branches: "@b ¦ @n ¦ @n ¦ @s ¦ @s ¦ @a ¦ @p" },
        Rule {
            kind: 'a',
            leaves: "@v ¦ @v ¦ @v ¦ null ¦ undefined ¦ true ¦ 0 ¦ 1 ¦ 2.5 ¦ '' ¦ 'a' ¦ '1'",
            branches: "",
        },
        Rule {
            kind: 'v',
            leaves: "none ¦ yes ¦ no ¦ int ¦ int2 ¦ long ¦ long2 ¦ double ¦ double2 ¦ decimal ¦ big ¦ text ¦ text2 ¦ date ¦ \
                instant ¦ day ¦ uuid ¦ list ¦ map ¦ json ¦ array",
            branches: "",
        },
        Rule {
            kind: 'b',
            leaves: "yes ¦ no ¦ true",
            branches: "@n @R @n ¦ (@x) @R (@x) ¦ @a @R @a ¦ @s @R @s ¦ @b && @b ¦ @b || @b ¦ !(@x) ¦ isNaN(@x) ¦ Boolean(@x) ¦ \
                @s.equals(@s) ¦ @s.contains(@s) ¦ @s.startsWith('a') ¦ @s.isEmpty() ¦ list.contains(@o) ¦ json.has('k') ¦ \
                map.containsKey(@s) ¦ date.before(date2) ¦ typeof missing == 'undefined' ¦ execution.hasVariable('@v')",
        },
        Rule { kind: 'R', leaves: "== ¦ == ¦ != ¦ === ¦ !== ¦ < ¦ <= ¦ > ¦ >=", branches: "" },
        Rule {
            kind: 'n',
            leaves: "int ¦ int ¦ int2 ¦ long ¦ double ¦ double2 ¦ decimal ¦ big ¦ 0 ¦ 1 ¦ 2 ¦ 6 ¦ 2147483647 ¦ 3000000000 ¦ 1.0 ¦ \
                2.5 ¦ 1e2 ¦ .5",
            branches: "@n @O @n ¦ @n @O @n ¦ (@n @O @n) ¦ (@a @O @a) ¦ (@n + (@b)) ¦ -(@n) ¦ +(@x) ¦ ~(@n) ¦ (@n @B @n) ¦ \
                (@b ? @n : @n) ¦ (@x ? @x : @n) ¦ (@n || @n) ¦ (@n && @x) ¦ (@n, @n) ¦ (q = @n) ¦ int++ ¦ ++int2 ¦ \
                Math.@M(@n) ¦ Math.max(@n, @n) ¦ Math.min(@x, @n) ¦ parseInt(@x) ¦ parseFloat(@x) ¦ Number(@x) ¦ @s.length ¦ \
                @s.length() ¦ @s.indexOf(@s) ¦ @s.lastIndexOf(@a) ¦ list.size() ¦ list.length ¦ json.get('k').asInt() ¦ \
                json.path('f').asDouble() ¦ json.get('long').asLong() ¦ date.getTime() ¦ decimal.add(decimal2) ¦ \
                decimal.compareTo(decimal2) ¦ decimal.setScale(2, 4) ¦ decimal.intValue() ¦ int.doubleValue() ¦ \
                [@x, @x].length ¦ [@s].push(@s) ¦ [@s, @s].indexOf(@s) ¦ day.plusDays(3).getDayOfMonth()",
        },
        Rule { kind: 'O', leaves: "+ ¦ + ¦ - ¦ * ¦ / ¦ %", branches: "" },
        Rule { kind: 'B', leaves: "| ¦ & ¦ ^ ¦ << ¦ >>", branches: "" },
        Rule { kind: 'M', leaves: "abs ¦ ceil ¦ floor ¦ round ¦ sqrt", branches: "" },
        Rule {
            kind: 's',
            leaves: "text ¦ text2 ¦ 'a' ¦ 'abc' ¦ \"5\" ¦ 'a\\'\\n\\u00e9' ¦ ','",
            branches: "(@s + @x) ¦ (@x + @s) ¦ (@s + @a) ¦ String(@x) ¦ (typeof (@x)) ¦ @s.toUpperCase() ¦ @s.toLowerCase() ¦ \
                @s.trim() ¦ @s.substring(@n) ¦ @s.substr(1, @n) ¦ @s.slice(@n, -1) ¦ @s.charAt(0) ¦ @s.replace(@s, @s) ¦ \
                @s.concat(@a) ¦ @s.split(@s).join('-') ¦ double2.toFixed(1) ¦ (@n * 1).toFixed(2) ¦ (@x).toString() ¦ \
                json.get('a').asText() ¦ JSON.stringify({a: @s, 'b': [@n, yes, none, undefined]})",
        },
        Rule {
            kind: 'p',
            leaves: "map.k ¦ map['a'] ¦ map.z ¦ list[0] ¦ list[int] ¦ rows[0].k ¦ json.get('items').get(1) ¦ date.time ¦ missing",
            branches: "[@x, @x][1] ¦ [@s, @n][int] ¦ ({a: @x}).a ¦ ({a: @x}).b ¦ @s.split(',')[0] ¦ list.get(int + 0) ¦ \
                array.get(int + 0) ¦ map.get(@s) ¦ execution.getVariable('@v') ¦ JSON.parse(json).k ¦ JSON.parse(@s) ¦ \
                JSON.parse(json).items[int] ¦ (@a).length",
        },
    ],
};

#[tokio::test]
async fn scripts_give_what_nashorn_gives() {
    let scripts = Comparison {
        grammar: &JAVASCRIPT,
        start: ('P', 4),
        quick_count: 400,
        least_values: 70,
        most_refusals: 8,
        native: |source, instance| {
            script::check(source).ok()?;
            let result = script::run(source, instance, true);
            Some(instance.keep(result))
        },
        question: |source, _| question("javascript", source),
    };
    scripts.run().await;
}
