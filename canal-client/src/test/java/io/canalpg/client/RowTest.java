package io.canalpg.client;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.canalpg.internal.protocol.rows.RowScanner;
import io.canalpg.protocol.Column;
import io.canalpg.protocol.Entry;
import io.canalpg.protocol.RowChange;
import io.canalpg.protocol.RowData;
import java.math.BigDecimal;
import java.sql.Types;
import java.time.Duration;
import java.time.LocalDate;
import java.time.LocalTime;
import java.time.OffsetTime;
import java.time.Period;
import java.util.NoSuchElementException;
import java.util.UUID;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RowTest {
    @Test
    void readsTheUsualTypes() {
        assertThat(row(Types.BIGINT, "-9223372036854775808").getLong("c")).isEqualTo(Long.MIN_VALUE);
        assertThat(row(Types.BOOLEAN, "0").getBoolean("c")).isFalse();
        assertThat(row(Types.DOUBLE, "-Infinity").getDouble("c")).isEqualTo(Double.NEGATIVE_INFINITY);
        assertThat(row(Types.DECIMAL, "1.50").getBigDecimal("c")).isEqualTo(new BigDecimal("1.50"));
        assertThat(row(Types.DATE, "0044-03-15 BC").getLocalDate("c")).isEqualTo(LocalDate.of(-43, 3, 15));
        assertThat(row(Types.TIMESTAMP, "294276-12-31 23:59:59").getLocalDateTime("c"))
                .hasYear(294_276);
        assertThat(row(Types.TIMESTAMP, "2024-01-02 03:04:05.1+00").getInstant("c"))
                .isEqualTo("2024-01-02T03:04:05.100Z");
    }

    @Test
    void byteaIsBytesOrTextThatCastsBack() {
        Row row = row(Types.BLOB, new String(new char[] {0, 0xff}));

        assertThat(row.getBytes("c")).containsExactly(0, -1);
        assertThat(row.getString("c")).isEqualTo("\\x00ff");
    }

    @Test
    void refusesWhatDoesNotFit() {
        assertThatThrownBy(() -> row(Types.TIMESTAMP, "infinity").getInstant("c"))
                .hasMessageContaining("is no Instant");
        assertThatThrownBy(() -> row(Types.TIMESTAMP, "2024-01-02 03:04:05").getInstant("c"))
                .hasMessageContaining("is no Instant");
        assertThatThrownBy(() -> row(Types.BIGINT, "3000000000").getInt("c")).hasMessageContaining("is no Integer");
        assertThatThrownBy(() -> row(Types.CLOB, "text").getBytes("c")).hasMessageContaining("is no byte[]");
    }

    @Test
    void readsTimesAndIntervals() {
        assertThat(row(Types.TIME, "03:04:05.5").get("c", LocalTime.class)).isEqualTo("03:04:05.500");
        assertThat(row(Types.TIME, "03:04:05+08").get("c", OffsetTime.class)).isEqualTo("03:04:05+08:00");
        assertThat(row(Types.TIME, "03:04:05-08:05:43").get("c", OffsetTime.class))
                .isEqualTo("03:04:05-08:05:43");
        assertThat(row(Types.VARCHAR, "-3 days +04:05:06.7").get("c", Duration.class))
                .isEqualTo(Duration.parse("P-3DT4H5M6.7S"));
        assertThat(row(Types.VARCHAR, "-100:00:00.5").get("c", Duration.class))
                .isEqualTo(Duration.ofMillis(-360_000_500));
        assertThat(row(Types.VARCHAR, "1 year 2 mons -1 days").get("c", Period.class))
                .isEqualTo(Period.of(1, 2, -1));
    }

    @Test
    void readsArrays() {
        assertThat(row(Types.ARRAY, "{a,NULL,\"NULL\",\"\",\"x,\\\"\\\\}\"}").getList("c", String.class))
                .containsExactly("a", null, "NULL", "", "x,\"\\}");
        assertThat(row(Types.ARRAY, "[0:1][1:2]={{1,NULL},{3,4}}").get("c", Integer[][].class))
                .isDeepEqualTo(new Integer[][] {{1, null}, {3, 4}});
        assertThat(row(Types.ARRAY, "{t,f}").getList("c", Boolean.class)).containsExactly(true, false);
        assertThat(row(Types.ARRAY, "{\"\\\\x00ff\"}").getList("c", byte[].class))
                .containsExactly(new byte[] {0, -1});
        assertThat(row(Types.ARRAY, "{}").getList("c", UUID.class)).isEmpty();

        Row boxes = row(Column.newBuilder()
                .setSqlType(Types.ARRAY)
                .setMysqlType("box[]")
                .setValue("{(1,1),(0,0);(2,2),(1,1)}"));
        assertThat(boxes.getList("c", String.class)).containsExactly("(1,1),(0,0)", "(2,2),(1,1)");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            92   | 24:00:00    | java.time.LocalTime
            92   | 24:00:00+00 | java.time.OffsetTime
            12   | 1 mon       | java.time.Duration
            12   | infinity    | java.time.Duration
            12   | 1 day 01:00:00 | java.time.Period
            3    | NaN         | java.math.BigDecimal
            8    | 1e+300      | java.lang.Float
            3    | 1e-400      | java.lang.Double
            4    | 40000       | java.lang.Short
            2003 | {{1},{2}}   | [Ljava.lang.Integer;
            2003 | {1,2}       | [[Ljava.lang.Integer;
            2003 | {infinity}  | [Ljava.time.Instant;
            2005 | {1,2}       | [Ljava.lang.Integer;
            """)
    void nothingIsRoundedOrCutToFit(int sqlType, String value, Class<?> type) {
        assertThatThrownBy(() -> row(sqlType, value).get("c", type))
                .isInstanceOf(IllegalStateException.class)
                .hasMessageContaining("is no " + type.getSimpleName());
    }

    @Test
    void nullAndUnknownAreNeverConfused() {
        Row row = row(Column.newBuilder().setIsNull(true));

        assertThat(row.isKnown("c")).isTrue();
        assertThat(row.getString("c")).isNull();
        assertThatThrownBy(() -> row.getLong("c")).hasMessageContaining("is NULL");
        assertThat(row.isKnown("body")).isFalse();
        assertThatThrownBy(() -> row.isNull("body")).isInstanceOf(NoSuchElementException.class);
    }

    private static Row row(int sqlType, String value) {
        return row(Column.newBuilder().setSqlType(sqlType).setValue(value));
    }

    private static Row row(Column.Builder column) {
        RowChange body = RowChange.newBuilder()
                .addRowDatas(RowData.newBuilder().addAfterColumns(column.setName("c")))
                .build();
        Entry entry = Entry.newBuilder().setStoreValue(body.toByteString()).build();
        return new Row(new RowScanner().scan(entry).rows().get(0).after());
    }
}
