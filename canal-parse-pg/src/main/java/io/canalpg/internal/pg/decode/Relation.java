package io.canalpg.internal.pg.decode;

import io.canalpg.internal.protocol.TableName;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A table as it was at some point of the log. */
public record Relation(int oid, TableName table, boolean fullIdentity, List<Attribute> attributes) {
    /**
     * One column.
     *
     * @param identity whether it is part of the replica identity, as every column is under FULL
     * @param userType the name sent for a type that is not built in; for a domain, that of its base type
     */
    public record Attribute(
            String name,
            boolean identity,
            int typeOid,
            int typeModifier,
            @Nullable TypeName userType) {}

    /** An empty schema stands for {@code pg_catalog}. */
    public record TypeName(String schema, String name) {}
}
