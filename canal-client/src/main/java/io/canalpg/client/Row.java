package io.canalpg.client;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Objects.requireNonNullElse;

import io.canalpg.internal.client.PgTimes;
import io.canalpg.protocol.Column;
import java.math.BigDecimal;
import java.sql.Types;
import java.time.DateTimeException;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.util.HexFormat;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.UUID;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * One image of a row. A column has a value, is NULL, or is unknown: PostgreSQL does not send a large value that an
 * update left alone, nor the old values of columns outside the table's replica identity.
 *
 * <p>Every getter throws {@link NoSuchElementException} for an unknown column, and {@link IllegalStateException} for a
 * value that does not fit its type. Those that return an object return null for NULL; the others refuse it.
 */
public final class Row {
    private final List<Column> columns;

    Row(List<Column> columns) {
        this.columns = columns;
    }

    /** The known columns, in the table's order. */
    public List<String> columns() {
        return columns.stream().map(Column::getName).toList();
    }

    /** The known columns that identify the row; none for a table without a key. */
    public List<String> keyColumns() {
        return columns.stream().filter(Column::getIsKey).map(Column::getName).toList();
    }

    public boolean isKnown(String column) {
        return find(column) != null;
    }

    public boolean isNull(String column) {
        return known(column).getIsNull();
    }

    /** In an image after a change: false only where the old value is known to be the same. */
    public boolean isUpdated(String column) {
        return known(column).getUpdated();
    }

    /** The column's PostgreSQL type, such as {@code numeric(12,2)}. */
    public String typeName(String column) {
        return known(column).getMysqlType();
    }

    /** Any value, as text that PostgreSQL casts back to the original. */
    public @Nullable String getString(String column) {
        Column known = known(column);
        if (known.getIsNull()) {
            return null;
        }
        return known.getSqlType() == Types.BLOB
                ? "\\x" + HexFormat.of().formatHex(known.getValue().getBytes(ISO_8859_1))
                : known.getValue();
    }

    public boolean getBoolean(String column) {
        return required(column, "boolean", text -> switch (text) {
            case "1" -> true;
            case "0" -> false;
            default -> throw new IllegalArgumentException();
        });
    }

    public int getInt(String column) {
        return required(column, "int", Integer::valueOf);
    }

    public long getLong(String column) {
        return required(column, "long", Long::valueOf);
    }

    public double getDouble(String column) {
        return required(column, "double", Double::valueOf);
    }

    public @Nullable BigDecimal getBigDecimal(String column) {
        return optional(column, "BigDecimal", BigDecimal::new);
    }

    /** For {@code bytea}. */
    public byte @Nullable [] getBytes(String column) {
        if (known(column).getSqlType() != Types.BLOB) {
            throw unfit(known(column), "byte[]");
        }
        return optional(column, "byte[]", text -> text.getBytes(ISO_8859_1));
    }

    public @Nullable UUID getUuid(String column) {
        return optional(column, "UUID", UUID::fromString);
    }

    /** For {@code date}. */
    public @Nullable LocalDate getLocalDate(String column) {
        return optional(column, "LocalDate", PgTimes::date);
    }

    /** For {@code timestamp}. */
    public @Nullable LocalDateTime getLocalDateTime(String column) {
        return optional(column, "LocalDateTime", PgTimes::timestamp);
    }

    /** For {@code timestamptz}. */
    public @Nullable Instant getInstant(String column) {
        return optional(column, "Instant", PgTimes::timestampWithZone);
    }

    @Override
    public String toString() {
        return columns().stream()
                .map(column -> column + "=" + requireNonNullElse(getString(column), "NULL"))
                .collect(Collectors.joining(", ", "{", "}"));
    }

    private <T> T required(String column, String type, Function<String, T> parse) {
        T value = optional(column, type, parse);
        if (value == null) {
            throw new IllegalStateException("column \"" + column + "\" is NULL, which is no " + type + ": ask isNull");
        }
        return value;
    }

    private <T> @Nullable T optional(String column, String type, Function<String, T> parse) {
        Column known = known(column);
        try {
            return known.getIsNull() ? null : parse.apply(known.getValue());
        } catch (IllegalArgumentException | DateTimeException e) {
            throw unfit(known, type);
        }
    }

    private static IllegalStateException unfit(Column column, String type) {
        return new IllegalStateException("the " + column.getMysqlType() + " value in column \"" + column.getName()
                + "\" is no " + type + ": read it with getString");
    }

    private Column known(String name) {
        Column column = find(name);
        if (column == null) {
            throw new NoSuchElementException(
                    "column \"" + name + "\" is not among the known " + columns() + ": ask isKnown first");
        }
        return column;
    }

    private @Nullable Column find(String name) {
        for (Column column : columns) {
            if (column.getName().equals(name)) {
                return column;
            }
        }
        return null;
    }
}
