import java.io.*;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.*;
import java.util.*;

/**
 * Records what a JVM writes, for the tests of this folder: {@code java Samples.java > samples.tsv}.
 * A line holds what is expected of the sample, its stream in hexadecimal, and its text or the cause of its refusal.
 */
public class Samples {
    public static void main(String[] arguments) throws IOException, ClassNotFoundException {
        System.setOut(new PrintStream(System.out, true, "UTF-8"));
        TimeZone.setDefault(TimeZone.getTimeZone("UTC"));

        // Written again, these give the same bytes.
        for (Object sample : new Object[] {
            "", "caf\u00e9 \uD83D\uDE00", true, (short) -7, Integer.MIN_VALUE, Long.MAX_VALUE, 0.1 + 0.2,
            new BigDecimal("100.00"), new BigDecimal("-1234.50"), new BigDecimal("0.000"), new BigDecimal("1E+3"),
            new BigDecimal("1234567890123456789012345678.90"), new BigInteger("255"), new BigInteger("-32768"),
            UUID.fromString("f81d4fae-7dec-11d0-a765-00a0c91e6bf6"), Instant.parse("1969-12-31T23:59:59.123Z"),
            LocalDate.of(2030, 1, 2), LocalDateTime.of(2030, 1, 2, 0, 0), LocalDateTime.of(2030, 1, 2, 3, 4),
            LocalDateTime.of(2030, 1, 2, 3, 4, 5), LocalDateTime.of(2030, 1, 2, 3, 4, 5, 6_000_000),
            new ArrayList<>(), new ArrayList<>(Arrays.asList("x", null, 1, 2L, new BigDecimal("1.10"), BigInteger.TWO)),
            new LinkedHashMap<>(), ordered(new LinkedHashMap<>()), ordered(new HashMap<>()),
            new LinkedHashSet<>(List.of("z", "a", "m")),
        }) {
            print("same", sample, sample.toString());
        }
        print("same", new Date(1_893_571_200_123L), "");
        print("same", new byte[] {0, -1}, "");

        // These are written again as an equal object of another class, or without shared parts.
        List<String> shared = new ArrayList<>(List.of("twice"));
        for (Object sample : new Object[] {
            new ArrayList<>(List.of(shared, shared)), Arrays.asList("a", "b"), List.of(1, 2, 3), Set.of("one"),
            Map.of("k", "v"), java.util.stream.Stream.of("a", null).toList(), new LinkedList<>(List.of("a", "b")),
            ordered(new TreeMap<>()), new TreeSet<>(List.of("z", "a")), Collections.emptyList(),
            Collections.emptySet(), Collections.emptyMap(), Collections.singletonList("a"), Collections.singleton("a"),
            Collections.singletonMap("k", "v"), Collections.unmodifiableList(shared),
            Collections.unmodifiableSet(new LinkedHashSet<>(shared)),
            Collections.unmodifiableMap(ordered(new LinkedHashMap<>())),
        }) {
            print("equal", sample, sample.toString());
        }
        Set<String> hashed = new HashSet<>(List.of("z", "a", "m"));
        // Reading a HashSet shrinks its table, which changes its order.
        print("equal", hashed, new ObjectInputStream(new ByteArrayInputStream(stream(hashed))).readObject().toString());
        print("equal", new String[] {"a", "b"}, "");

        List<Object> loop = new ArrayList<>();
        loop.add(loop);
        List<Object> doubling = new ArrayList<>();
        for (int level = 0; level < 40; level++) {
            doubling = new ArrayList<>(List.of(doubling, doubling));
        }
        print("refused", loop, "contains itself");
        print("refused", doubling, "larger than");
        print("refused", new java.awt.Point(1, 2), "java.awt.Point");
        print("refused", new ArrayList<>(List.of(1.5f)), "java.lang.Float");
        print("refused", DayOfWeek.MONDAY, "java.time.DayOfWeek");
        print("refused", new int[] {1}, "[I");
        print("refused", new java.sql.Timestamp(1), "java.sql.Timestamp");
        print("refused", OffsetDateTime.parse("2030-01-02T03:04:05+01:00"), "java.time");
        print("refused", Instant.ofEpochSecond(0, 1), "finer than a millisecond");
        print("refused", new LinkedHashMap<>(16, 0.75f, true), "order of access");
        print("refused", "\uD83D", "surrogate");
    }

    private static Map<String, Object> ordered(Map<String, Object> map) {
        map.put("z", 1);
        map.put("a", new ArrayList<>(List.of("nested")));
        map.put("m", null);
        return map;
    }

    private static void print(String expectation, Object sample, String text) throws IOException {
        System.out.println(expectation + "\t" + HexFormat.of().formatHex(stream(sample)) + "\t" + text);
    }

    private static byte[] stream(Object sample) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (ObjectOutputStream stream = new ObjectOutputStream(bytes)) {
            stream.writeObject(sample);
        }
        return bytes.toByteArray();
    }
}
