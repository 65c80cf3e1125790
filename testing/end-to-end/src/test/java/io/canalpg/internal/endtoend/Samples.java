package io.canalpg.internal.endtoend;

import java.util.ArrayList;
import java.util.List;

/** Column types, each with values at its edges. */
final class Samples {
    static final String USER_TYPES = """
            CREATE EXTENSION hstore; CREATE EXTENSION citext; CREATE SCHEMA "Other 库";
            CREATE TYPE "Other 库".mood AS ENUM ('ok', 'a b', 'NULL'); CREATE TYPE pair AS (n int, s text, at timestamptz);
            CREATE DOMAIN price AS numeric(12,2); CREATE DOMAIN flag AS boolean; CREATE DOMAIN blob AS bytea;
            CREATE TYPE span AS RANGE (subtype = float8)""";

    private static final String EVERYWHERE = """
            boolean | t | f
            smallint | -32768 | 32767
            integer | 0 | -2147483648
            bigint | 9223372036854775807
            oid | 4294967295
            numeric | NaN | 1e-40 | -12345678901234567890123456789.000
            numeric(12,2) | 1.5
            real | 1.2345678 | -0 | NaN | 1e-45
            double precision | 0.1 | -Infinity | 1.7976931348623157e308
            money | -1234.56
            text | NULL | 你好 😀 | a"b\\c, {d} ''e''
            varchar(9) | x
            char(5) | ab
            "char" | z
            name | Some Name
            bytea | \\x | \\x00007f80ff5c
            date | 0044-03-15 BC | infinity | 5874897-12-31
            time | 24:00:00 | 00:00:00.000001
            time(2) with time zone | 03:04:05.67+08:05:43
            timestamp | 294276-12-31 23:59:59 | -infinity | 0001-01-01 00:00:00.5 BC
            timestamp(3) with time zone | 2024-03-31 02:30:00.1+05:45 | 1800-01-01 00:00+00
            interval | -10 mons -3 days +04:05:06.7 | 178000000 years | -1 day -00:00:01
            interval day to second(1) | 1 02:03:04.5
            uuid | a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11
            json | {"b": 1,  "a": [null], "b": 2}
            jsonb | {"k": "值", "n": 1.0} | null
            jsonpath | $.a[*] ? (@ > 1)
            xml | <a b="c">&amp;</a>
            bit(1) | 1
            bit(4) | 0101
            bit varying(9) | 101
            inet | ::1 | 10.0.0.1/8
            cidr | 10.0.0.0/8
            macaddr | 08:00:2b:01:02:03
            macaddr8 | 08:00:2b:01:02:03:04:05
            point | (0.1,-1e300)
            line | {1,2,3}
            lseg | [(0,0),(1,1.0000000000000002)]
            box | (1,1),(0,0)
            path | [(0,0),(1,1)]
            polygon | ((0,0),(1,1),(1,0))
            circle | <(0,0),0.3>
            tsvector | a:1 fat:2B
            tsquery | fat & !rat
            pg_lsn | 16/B374D848
            pg_snapshot | 10:20:14
            tid | (1,2)
            xid8 | 42
            regclass | pg_class
            regtype | pair
            int4range | empty | [1,5)
            numrange | (,1.50]
            daterange | [0044-03-15 BC,infinity)
            tstzrange | [2024-01-01 00:00+08,)
            span | [0.1,0.30000000000000004]
            "Other 库".mood | a b | NULL
            pair | (1,"a ""b\"\"",2024-01-01 00:00+08) | (,,)
            price | 19.9
            flag | t
            blob | \\x00ff
            hstore | a=>NULL, "b c"=>d
            citext | MiXed
            """;

    private static final String FROM_14 = """
            int4multirange | {} | {[1,3),[5,7)}
            tstzmultirange | {[2024-01-01 00:00+08,)}
            numeric | Infinity
            """;

    /** A type, and SQL expressions for its values. */
    record Sample(String type, List<String> values) {}

    private Samples() {}

    /** Each type, and its array. */
    static List<Sample> on(int version) {
        List<Sample> samples = new ArrayList<>();
        for (String line : (EVERYWHERE + (version >= 14 ? FROM_14 : "")).lines().toList()) {
            List<String> parts = List.of(line.split(" \\| "));
            String type = parts.get(0);
            List<String> values = parts.stream()
                    .skip(1)
                    .map(text -> "'" + text + "'::" + type)
                    .toList();
            String all = String.join(", ", values);
            samples.add(new Sample(type, values));
            samples.add(new Sample(
                    type + "[]",
                    List.of(
                            "ARRAY[" + all + ", NULL]::" + type + "[]",
                            "'{}'",
                            "ARRAY[[" + all + "], [" + all + "]]",
                            "array_fill(" + values.get(0) + ", '{2}', '{0}')")));
        }
        return samples;
    }
}
