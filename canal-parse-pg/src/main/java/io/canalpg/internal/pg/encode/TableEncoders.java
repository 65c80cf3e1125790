package io.canalpg.internal.pg.encode;

import io.canalpg.internal.pg.decode.Relation;
import io.canalpg.internal.protocol.Lsn;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Keeps an encoder ready for each captured relation. Owned by the capture thread. */
public final class TableEncoders {
    /** The primary key that was recorded for a table as of a commit; empty if none was. */
    public interface PrimaryKeys {
        List<String> at(int tableOid, Lsn commitLsn);
    }

    private record Prepared(Relation relation, @Nullable TableEncoder encoder) {}

    private final TypeCatalog types;
    private final CaptureFilter filter;
    private final PrimaryKeys primaryKeys;
    private final Map<Integer, Prepared> byOid = new HashMap<>();

    public TableEncoders(TypeCatalog types, CaptureFilter filter, PrimaryKeys primaryKeys) {
        this.types = types;
        this.filter = filter;
        this.primaryKeys = primaryKeys;
    }

    /** Null for a table that is filtered out. */
    @Nullable
    TableEncoder of(Relation relation, Lsn commitLsn) {
        List<String> key = relation.fullIdentity() ? primaryKeys.at(relation.oid(), commitLsn) : List.of();
        Prepared prepared = byOid.get(relation.oid());
        if (prepared == null
                || !prepared.relation().equals(relation)
                || (prepared.encoder() != null
                        && !prepared.encoder().primaryKey().equals(key))) {
            boolean captured = filter.includes(relation.table());
            prepared = new Prepared(relation, captured ? new TableEncoder(relation, key, types, filter) : null);
            byOid.put(relation.oid(), prepared);
        }
        return prepared.encoder();
    }
}
