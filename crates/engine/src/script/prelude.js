// What a translated script calls as `$`. A yield puts a question to the host: [verb, subject, ...].
// `isDouble` tells how QuickJS holds a number, and `refuse` ends the script as unsupported.
(function (isDouble, refuse) {
  const names = Object.create(null);

  // A product with a floating-point factor is held as floating point, even if it is whole.
  const half = 0.5;
  const one = half * 2;
  const double = (number) => number * one;

  /** A Java object that the host holds. Only the host can convert it, so that must never happen in passing. */
  class Java {
    constructor(handle, number) {
      this.handle = handle;
      this.number = number;
      this.isNumber = number !== undefined;
    }

    [Symbol.toPrimitive]() {
      refuse("a Java object inside a JavaScript array");
    }
  }

  const isJava = (value) => value instanceof Java;
  const isNumber = (value) => typeof value === "number" || (isJava(value) && value.isNumber);
  const isObject = (value) => typeof value === "object" && value !== null;
  const asDouble = (value) => (typeof value === "number" ? double(value) : value);
  const asInteger = (value) => (typeof value === "number" && Object.is(value | 0, value) ? value | 0 : value);

  /** Where JavaScript wants any primitive, Nashorn takes the text, even of a number. */
  function* text(value) {
    return isJava(value) ? yield ["text", value] : value;
  }

  function* primitive(value) {
    return isJava(value) && value.isNumber ? value.number : yield* text(value);
  }

  /** Nashorn does not wrap a Java number around as it does its own. */
  function* bits(value) {
    const isWide = isJava(value) && Math.abs(value.number) > 0x7fffffff;
    return isWide ? refuse("a bit operation on a Java number beyond 32 bits") : yield* primitive(value);
  }

  /** A Java number is an object, but false if it is zero. */
  const truthy = (value) => Boolean(isJava(value) && value.isNumber ? value.number : value);

  /** Nashorn loses digits of its own beyond what a double holds. */
  const exact = (whole) => (Math.abs(whole) > Number.MAX_SAFE_INTEGER ? refuse("parseInt beyond 53 bits") : whole);

  function* each(convert, values) {
    const converted = [];
    for (const value of values) converted.push(yield* convert(value));
    return converted;
  }

  /** A copy for JSON.stringify, in which Java's numbers keep their digits. */
  function* serializable(value) {
    if (isJava(value)) return value.isNumber ? JSON.rawJSON(yield* text(value)) : refuse("a Java object as JSON");
    if (Array.isArray(value)) return yield* each(serializable, value);
    if (!isObject(value)) return value;
    const members = yield* each(serializable, Object.values(value));
    return Object.fromEntries(Object.keys(value).map((key, index) => [key, members[index]]));
  }

  const ofText = {
    JSON: { parse: (json) => JSON.parse(json, (_, value) => asInteger(value)) },
    String,
    parseFloat: (digits) => double(parseFloat(digits)),
    parseInt: (digits, radix) => double(exact(parseInt(digits, radix))),
    print: () => undefined,
  };

  const methods = {
    string: "charAt indexOf lastIndexOf replace slice split substr substring toLowerCase toString toUpperCase trim concat",
    number: "toFixed toString",
    boolean: "toString",
    array: "indexOf join push toString",
  };

  return {
    double,
    text,
    primitive,
    bits,
    truthy,

    wrap: (handle, number) => new Java(handle, number),
    handleOf: (value) => (isJava(value) ? value.handle : undefined),

    write: (name, value) => (names[name] = value),

    *read(name, mayBeMissing) {
      return name in names ? names[name] : yield [mayBeMissing ? "probe" : "read", name];
    },

    *add(a, b) {
      const convert = isNumber(a) && isNumber(b) ? primitive : text;
      return asDouble((yield* convert(a)) + (yield* convert(b)));
    },

    *equal(a, b, strict) {
      if (isJava(a) && isJava(b)) return yield ["same", a, b];
      if (strict || (isObject(a) && isObject(b)) || a == null || b == null) return strict ? a === b : a == b;
      return (yield* text(a)) == (yield* text(b));
    },

    *get(base, key) {
      if (isJava(base)) return yield ["get", base, key];
      key = yield* text(key);
      if (base == null) throw new TypeError(`Cannot read property "${key}" from ${base}`);
      if (!Object.hasOwn(base, key)) {
        // A primitive also has the properties of its Java class.
        const isPlainlyAbsent = typeof key === "number" || (isObject(base) && !(key in base));
        return isPlainlyAbsent ? undefined : refuse(`the property ${key}`);
      }
      // Nashorn may hold all numbers of an array as doubles.
      const isMixed = () => base.every((item) => typeof item === "number") && base.some(isDouble);
      const isDoubtful = Array.isArray(base) && key !== "length" && !isDouble(base[key]) && isMixed();
      return isDoubtful ? refuse("an integer in an array of doubles") : base[key];
    },

    *call(base, name, values) {
      if (base == null) throw new TypeError(`${base} has no such function "${name}"`);
      const kind = Array.isArray(base) ? "array" : typeof base;
      if (!methods[kind]?.split(" ").includes(name)) {
        return isObject(base) && !isJava(base) ? refuse(`the method ${name}`) : yield ["call", base, name, values];
      }
      if (kind === "array" && name !== "indexOf") return name === "push" ? double(base.push(...values)) : base[name](...values);
      if (kind === "number" && values.length > 0 && (name === "toString" || !(values[0] >= 0 && values[0] <= 20))) {
        refuse(`this argument of ${name}`);
      }
      if (kind === "array" && values.some(isJava)) refuse("looking for a Java object in a JavaScript array");
      const result = base[name](...(kind === "array" ? values : yield* each(text, values)));
      return kind === "array" ? double(result) : result;
    },

    *invoke(name, values) {
      const [owner, member] = name.split(".");
      if (owner === "Math") return double(Math[member](...(yield* each(primitive, values))));
      if (name === "Number") return double(Number(...(yield* each(primitive, values))));
      if (name === "isNaN") return isNaN(...(yield* each(primitive, values)));
      if (name === "Boolean") return truthy(values[0]);
      if (name === "JSON.stringify") {
        return values.length === 1 ? JSON.stringify(yield* serializable(values[0])) : refuse("JSON.stringify with options");
      }
      return (member ? ofText[owner][member] : ofText[name])(...(yield* each(text, values)));
    },
  };
});
