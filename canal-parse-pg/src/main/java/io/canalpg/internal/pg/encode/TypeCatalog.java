package io.canalpg.internal.pg.encode;

import io.canalpg.internal.pg.decode.Relation;
import java.sql.Types;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Names column types without asking today's catalog about a user's type of yesterday: built-in ones never change. */
public final class TypeCatalog {
    /**
     * A type that every cluster has.
     *
     * @param name as in {@code pg_type}, such as {@code int4} or {@code _int4}
     * @param displayName as SQL writes it, such as {@code integer} or {@code integer[]}
     */
    public record BuiltIn(int oid, String name, String displayName) {}

    record ColumnType(String name, int sqlType) {}

    private static final int LENGTH_HEADER = 4;

    private final Map<Integer, BuiltIn> byOid = new HashMap<>();
    private final Map<String, BuiltIn> byName = new HashMap<>();

    public TypeCatalog(List<BuiltIn> types) {
        for (BuiltIn type : types) {
            byOid.put(type.oid(), type);
            byName.put(type.name(), type);
        }
    }

    ColumnType of(Relation.Attribute attribute) {
        Relation.TypeName sent = attribute.userType();
        BuiltIn type = sent == null
                ? byOid.get(attribute.typeOid())
                : sent.schema().isEmpty() ? byName.get(sent.name()) : null;
        if (type == null) {
            return new ColumnType(sent == null ? "unknown" : sent.name(), Types.VARCHAR);
        }
        int modifier = attribute.typeModifier();
        boolean array = type.displayName().endsWith("[]");
        String element = array ? type.name().substring(1) : type.name();
        String name = modifier < 0 ? type.displayName() : modified(type.displayName(), element, modifier);
        return new ColumnType(name, array ? Types.ARRAY : sqlType(element, modifier));
    }

    private static String modified(String displayName, String element, int modifier) {
        int length = modifier - LENGTH_HEADER;
        return switch (element) {
            case "bpchar" -> displayName.replace("character", "character(" + length + ")");
            case "varchar" -> displayName.replace("varying", "varying(" + length + ")");
            case "bit" -> displayName.replace("bit", "bit(" + modifier + ")");
            case "varbit" -> displayName.replace("varying", "varying(" + modifier + ")");
            // The scale is the low 11 bits, with a sign.
            case "numeric" ->
                displayName.replace("numeric", "numeric(" + (length >> 16) + "," + (length << 21 >> 21) + ")");
            case "time", "timetz", "timestamp", "timestamptz" ->
                displayName.replace(" with", "(" + modifier + ") with");
            case "interval" -> displayName.replace("interval", "interval" + intervalModifier(modifier));
            default -> displayName;
        };
    }

    /** The high half is a mask of fields, and the low half the precision of the seconds. */
    private static String intervalModifier(int modifier) {
        String fields = switch (modifier >> 16) {
            case 0x0004 -> " year";
            case 0x0002 -> " month";
            case 0x0008 -> " day";
            case 0x0400 -> " hour";
            case 0x0800 -> " minute";
            case 0x1000 -> " second";
            case 0x0006 -> " year to month";
            case 0x0408 -> " day to hour";
            case 0x0C08 -> " day to minute";
            case 0x1C08 -> " day to second";
            case 0x0C00 -> " hour to minute";
            case 0x1C00 -> " hour to second";
            case 0x1800 -> " minute to second";
            default -> "";
        };
        int precision = modifier & 0xFFFF;
        return precision == 0xFFFF ? fields : fields + "(" + precision + ")";
    }

    private static int sqlType(String name, int modifier) {
        return switch (name) {
            case "bool" -> Types.BOOLEAN;
            case "int2" -> Types.SMALLINT;
            case "int4" -> Types.INTEGER;
            case "int8", "oid" -> Types.BIGINT;
            case "numeric" -> Types.DECIMAL;
            case "float4" -> Types.REAL;
            case "float8" -> Types.DOUBLE;
            case "bpchar", "char" -> Types.CHAR;
            case "text" -> Types.CLOB;
            case "bytea" -> Types.BLOB;
            case "bit" -> modifier == 1 ? Types.BIT : Types.VARCHAR;
            case "date" -> Types.DATE;
            case "time", "timetz" -> Types.TIME;
            case "timestamp", "timestamptz" -> Types.TIMESTAMP;
            default -> Types.VARCHAR;
        };
    }
}
