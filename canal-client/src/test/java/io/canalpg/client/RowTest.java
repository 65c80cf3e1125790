package io.canalpg.client;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.canalpg.protocol.Column;
import java.math.BigDecimal;
import java.sql.Types;
import java.time.LocalDate;
import java.util.List;
import java.util.NoSuchElementException;
import org.junit.jupiter.api.Test;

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
        assertThatThrownBy(() -> row(Types.BIGINT, "3000000000").getInt("c")).hasMessageContaining("is no int");
        assertThatThrownBy(() -> row(Types.CLOB, "text").getBytes("c")).hasMessageContaining("is no byte[]");
    }

    @Test
    void nullAndUnknownAreNeverConfused() {
        Row row =
                new Row(List.of(Column.newBuilder().setName("c").setIsNull(true).build()));

        assertThat(row.isKnown("c")).isTrue();
        assertThat(row.getString("c")).isNull();
        assertThatThrownBy(() -> row.getLong("c")).hasMessageContaining("is NULL");
        assertThat(row.isKnown("body")).isFalse();
        assertThatThrownBy(() -> row.isNull("body")).isInstanceOf(NoSuchElementException.class);
    }

    private static Row row(int sqlType, String value) {
        return new Row(List.of(Column.newBuilder()
                .setName("c")
                .setSqlType(sqlType)
                .setValue(value)
                .build()));
    }
}
