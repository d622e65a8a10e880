package reference;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.Calendar;
import java.util.Collection;
import java.util.Date;
import java.util.GregorianCalendar;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import java.util.TimeZone;
import java.util.UUID;
import org.apache.commons.lang3.SerializationUtils;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.flowable.common.engine.impl.calendar.CycleBusinessCalendar;
import org.flowable.common.engine.impl.calendar.DueDateBusinessCalendar;
import org.flowable.common.engine.impl.calendar.DurationBusinessCalendar;
import org.flowable.common.engine.impl.runtime.ClockReader;
import org.flowable.engine.impl.bpmn.behavior.ScriptTaskActivityBehavior;
import org.flowable.engine.impl.cfg.ProcessEngineConfigurationImpl;
import org.flowable.engine.impl.form.DateFormType;
import org.flowable.engine.impl.persistence.entity.ExecutionEntity;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RestController;

/**
 * Puts batches of questions to Flowable's own expression manager, script engine and calendars, for the tests in
 * tests/expressions. Values travel in the typed form of docs/bindings.md.
 */
@RestController
public class Oracle {
    private static final JsonNodeFactory NODES = JsonNodeFactory.instance;

    private final ProcessEngineConfigurationImpl engine;

    public Oracle(ProcessEngineConfigurationImpl engine) {
        this.engine = engine;
    }

    @GetMapping("/oracle/zone")
    public String zone() {
        return TimeZone.getDefault().getID();
    }

    /** Answers each case inside a new instance of a definition that waits, and then rolls everything back. */
    @PostMapping("/oracle")
    public ArrayNode answer(@RequestBody JsonNode batch) {
        ArrayNode answers = NODES.arrayNode();
        try {
            engine.getManagementService().executeCommand(context -> {
                String key = batch.get("definition").asText();
                ExecutionEntity execution = (ExecutionEntity) engine.getRuntimeService().startProcessInstanceByKey(key);
                JsonNode variables = batch.get("variables");
                variables.fieldNames().forEachRemaining(name -> execution.setVariable(name, read(variables.get(name))));
                Map<String, String> original = new HashMap<>();
                execution.getVariables().forEach((name, value) -> original.put(name, write(value).toString()));
                for (JsonNode question : batch.get("cases")) {
                    ObjectNode answer = answers.addObject();
                    try {
                        answer.set("value", write(ask(question, execution)));
                    } catch (RuntimeException failure) {
                        answer.put("error", ExceptionUtils.getRootCauseMessage(failure));
                    }
                    answer.set("changed", restore(execution, variables, original));
                }
                throw new RollBack();
            });
        } catch (RollBack done) {
            // The answers are complete.
        }
        return answers;
    }

    private Object ask(JsonNode question, ExecutionEntity execution) {
        String source = question.get("source").asText();
        Clock clock = new Clock(question.path("now").asLong(), TimeZone.getTimeZone(question.path("zone").asText()));
        switch (question.get("kind").asText()) {
            case "expression":
                return engine.getExpressionManager().createExpression(source).getValue(execution);
            case "assignment":
                engine.getExpressionManager().createExpression(source).setValue(read(question.get("value")), execution);
                return null;
            case "javascript", "juel":
                new Script(source, question.get("kind").asText()).run(execution);
                return null;
            case "dueDate":
                return new DueDateBusinessCalendar(clock).resolveDuedate(source);
            case "duration":
                return new DurationBusinessCalendar(clock).resolveDuedate(source);
            case "cycle":
                return new CycleBusinessCalendar(clock).resolveDuedate(source, question.path("declared").asInt(-1));
            case "formatDate":
                return new DateFormType(source).convertModelValueToFormValue(clock.getCurrentTime());
            case "readDate":
                return new DateFormType(source).convertFormValueToModelValue(question.get("text").asText());
            default:
                throw new AssertionError("unknown kind in " + question);
        }
    }

    /** Undoes what a case did to the variables, and reports it. A removed variable is a JSON null. */
    private static ObjectNode restore(ExecutionEntity execution, JsonNode variables, Map<String, String> original) {
        ObjectNode changed = NODES.objectNode();
        Map<String, Object> current = execution.getVariables();
        original.keySet().stream().filter(name -> !current.containsKey(name)).forEach(changed::putNull);
        current.forEach((name, value) -> {
            JsonNode now = write(value);
            if (!now.toString().equals(original.get(name))) changed.set(name, now);
        });
        execution.removeTransientVariables();
        changed.fieldNames().forEachRemaining(name -> {
            execution.removeVariable(name);
            if (variables.has(name)) execution.setVariable(name, read(variables.get(name)));
        });
        return changed;
    }

    private static Object read(JsonNode typed) {
        JsonNode value = typed.get("value");
        String text = value.asText();
        return switch (typed.get("type").asText()) {
            case "null" -> null;
            case "boolean" -> value.asBoolean();
            case "short" -> Short.valueOf(text);
            case "integer" -> Integer.valueOf(text);
            case "long" -> Long.valueOf(text);
            case "double" -> Double.valueOf(text);
            case "string" -> text;
            case "bigDecimal" -> new BigDecimal(text);
            case "bigInteger" -> new BigInteger(text);
            case "date" -> Date.from(Instant.parse(text));
            case "instant" -> Instant.parse(text);
            case "localDate" -> LocalDate.parse(text);
            case "localDateTime" -> LocalDateTime.parse(text);
            case "uuid" -> UUID.fromString(text);
            case "binary" -> Base64.getDecoder().decode(text);
            case "json" -> value.deepCopy();
            case "list" -> fill(new ArrayList<>(), value);
            case "set" -> fill(new LinkedHashSet<>(), value);
            case "hashSet" -> SerializationUtils.clone(fill(new HashSet<>(1), value));
            case "map" -> put(new LinkedHashMap<>(), value);
            case "hashMap" -> SerializationUtils.clone(put(new HashMap<>(), value));
            default -> throw new AssertionError("unknown type in " + typed);
        };
    }

    private static <T extends Collection<Object>> T fill(T collection, JsonNode items) {
        items.forEach(item -> collection.add(read(item)));
        return collection;
    }

    private static <T extends Map<Object, Object>> T put(T map, JsonNode entries) {
        entries.fieldNames().forEachRemaining(name -> map.put(name, read(entries.get(name))));
        if (entries.isArray()) entries.forEach(pair -> map.put(read(pair.get(0)), read(pair.get(1))));
        return map;
    }

    private static JsonNode write(Object value) {
        return write(value, 0);
    }

    private static JsonNode write(Object value, int depth) {
        if (value == null) return typed("null", NODES.nullNode());
        if (value instanceof Boolean flag) return typed("boolean", NODES.booleanNode(flag));
        if (value instanceof byte[] bytes) return typed("binary", NODES.binaryNode(bytes));
        if (value instanceof Date date) return typed("date", NODES.textNode(date.toInstant().toString()));
        if (value instanceof Object[] array) return write(Arrays.asList(array), depth);
        if (depth > 32) return typed("cyclic", NODES.nullNode());
        if (value instanceof JsonNode node) return isCyclic(node, depth) ? write(node, 33) : typed("json", node.deepCopy());
        ArrayNode parts = NODES.arrayNode();
        if (value instanceof Collection<?> items) {
            items.forEach(item -> parts.add(write(item, depth + 1)));
            return typed(value instanceof Set ? "set" : "list", parts);
        }
        if (value instanceof Map<?, ?> map) {
            map.forEach((key, member) -> parts.addArray().add(write(key, depth + 1)).add(write(member, depth + 1)));
            return typed("map", parts);
        }
        String type = value instanceof UUID ? "uuid" : value.getClass().getSimpleName();
        return typed(Character.toLowerCase(type.charAt(0)) + type.substring(1), NODES.textNode(value.toString()));
    }

    private static boolean isCyclic(JsonNode node, int depth) {
        for (JsonNode child : node) {
            if (depth > 32 || isCyclic(child, depth + 1)) return true;
        }
        return false;
    }

    private static JsonNode typed(String type, JsonNode value) {
        return NODES.objectNode().put("type", type).set("value", value);
    }

    private static class RollBack extends RuntimeException {
        private static final long serialVersionUID = 1L;
    }

    /** A script task whose result variable is `result`, without the step that leaves the task. */
    private static class Script extends ScriptTaskActivityBehavior {
        private static final long serialVersionUID = 1L;

        Script(String source, String language) {
            super(source, language, "result");
        }

        void run(ExecutionEntity execution) {
            executeScript(execution);
        }
    }

    private record Clock(long now, TimeZone zone) implements ClockReader {
        @Override
        public Date getCurrentTime() {
            return new Date(now);
        }

        @Override
        public Calendar getCurrentCalendar() {
            return getCurrentCalendar(zone);
        }

        @Override
        public Calendar getCurrentCalendar(TimeZone other) {
            Calendar calendar = new GregorianCalendar(other);
            calendar.setTimeInMillis(now);
            return calendar;
        }

        @Override
        public TimeZone getCurrentTimeZone() {
            return zone;
        }
    }
}
