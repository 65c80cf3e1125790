package io.canalpg.internal.pg.encode;

import io.canalpg.internal.pg.catalog.TableFacts;
import io.canalpg.internal.pg.decode.Relation;
import io.canalpg.internal.pg.decode.RowEvent;
import io.canalpg.internal.pg.link.Sql;
import io.canalpg.internal.protocol.Failure;
import io.canalpg.internal.protocol.Position;
import io.canalpg.internal.protocol.TableName;
import io.canalpg.protocol.EventType;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Keeps an encoder ready for each captured relation. Owned by the capture thread. */
final class TableEncoders {
    private record Prepared(Relation relation, @Nullable TableEncoder encoder) {}

    private final Rendering rendering;

    private final Map<Integer, Prepared> byOid = new HashMap<>();

    TableEncoders(Rendering rendering) {
        this.rendering = rendering;
    }

    /** For the row at {@code position} and those of its kind that follow it. Null if they are filtered out. */
    @Nullable
    TableEncoder of(RowEvent row, Position position, TableFacts facts) {
        Relation relation = row.relation();
        List<String> key = relation.fullIdentity() ? facts.keyAt(relation.oid(), position) : List.of();
        Prepared prepared = byOid.get(relation.oid());
        if (prepared == null
                || !prepared.relation().equals(relation)
                || (prepared.encoder() != null
                        && !prepared.encoder().primaryKey().equals(key))) {
            boolean captured = rendering.filter().captures(relation.table());
            prepared = new Prepared(relation, captured ? new TableEncoder(relation, key, rendering) : null);
            byOid.put(relation.oid(), prepared);
        }
        if (prepared.encoder() == null || !rendering.filter().includes(row.operation())) {
            return null;
        }
        if (rendering.presentation().wholeRows() && row.operation() != EventType.INSERT && !relation.logsWholeRows()) {
            throw partialRow(row, position);
        }
        return prepared.encoder();
    }

    void forget(int oid) {
        byOid.remove(oid);
    }

    private static Failure partialRow(RowEvent row, Position position) {
        TableName table = row.relation().table();
        return new Failure(
                Failure.Code.PARTIAL_ROW,
                "the " + row.operation() + " of " + table + " at " + position + " was logged without its whole old row."
                        + " The slot has not moved past it.",
                "run ALTER TABLE " + Sql.table(table)
                        + " REPLICA IDENTITY FULL; and likewise on any partitions. To pass"
                        + " the changes that are logged already, restart once with canal.instance.pg.requireFullIdentity"
                        + " = false and no canal.mq.dialect, or with the table in filter.black.regex.");
    }
}
