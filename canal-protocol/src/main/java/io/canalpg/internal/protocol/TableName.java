package io.canalpg.internal.protocol;

/** A table's name as the catalog has it: unquoted, with its case kept. */
public record TableName(String schema, String name) {
    @Override
    public String toString() {
        return schema + "." + name;
    }
}
