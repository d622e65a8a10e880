<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="flowshift">
{%- for definition in report.with_traffic() %}
  {%- let evidence = definition.evidence %}
  {%- let (tests, skipped) = definition.cases() %}
  <testsuite name="{{ definition.title() }}" tests="{{ tests }}" failures="{{ evidence.divergences.len() }}" errors="0" skipped="{{ skipped }}">
  {%- if evidence.counts.transitions.matched > 0 %}
    <testcase classname="{{ definition.title() }}" name="matching transitions">
      <system-out>{{ evidence.counts.transitions.matched }} transitions and {{ evidence.counts.flows.matched }} whole flows matched</system-out>
    </testcase>
  {%- endif %}
  {%- for divergence in evidence.divergences %}
    <testcase classname="{{ definition.title() }}" name="{{ crate::text::printable(divergence.element) }}: {{ divergence.field }}">
      <failure type="divergence" message="{{ crate::text::counted(*divergence.count, "flow") }} diverged">{{ divergence }}</failure>
    </testcase>
  {%- endfor %}
  {%- for (reason, count) in evidence.unverified %}
    <testcase classname="{{ definition.title() }}" name="unverified: {{ reason }}">
      <skipped message="{{ count }} unverified"/>
    </testcase>
  {%- endfor %}
  </testsuite>
{%- endfor %}
</testsuites>
