package io.canalpg.internal.pg.decoderbufs;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.canalpg.internal.pg.catalog.Layout;
import io.canalpg.internal.pg.decode.Changes;
import io.canalpg.internal.pg.decode.DdlLog;
import io.canalpg.internal.pg.decode.RowEvent;
import io.canalpg.internal.pg.decode.SchemaChange;
import io.canalpg.internal.pg.decode.Text;
import io.canalpg.internal.pg.decode.Tuple;
import io.canalpg.internal.protocol.Lsn;
import io.canalpg.internal.protocol.Position;
import io.canalpg.internal.protocol.TableName;
import io.canalpg.protocol.EventType;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Turns one row's message into the event that pgoutput would have given. Owned by the capture thread. */
public final class RowDecoder {
    private final Changes events;
    private final Descriptions descriptions;
    private final Text text;
    private final @Nullable TableName ddlLog;

    /** The tables of which this transaction has had a change without a tuple. */
    private final Set<TableName> reported = new HashSet<>();

    /** {@code ddlLog} is the DDL trigger's table, if there is one. */
    public RowDecoder(Changes events, Descriptions descriptions, Text text, @Nullable TableName ddlLog) {
        this.events = events;
        this.descriptions = descriptions;
        this.text = text;
        this.ddlLog = ddlLog;
    }

    void beginTransaction() {
        reported.clear();
    }

    /** Reports exactly one change, unless it is to a materialized view or a repeat of a report. */
    void decode(RowMessage message, int size, Position position) {
        Lsn at = position.lsn();
        TableName table = descriptions.nameOf(message, at);
        Layout layout = descriptions.layoutOf(table, position);
        EventType operation = EventType.valueOf(message.operation().name());
        if (!layout.isTable()) {
            return;
        }
        List<Datum> needed = operation == EventType.DELETE ? message.before() : message.after();
        if (needed.isEmpty() && operation != EventType.INSERT) {
            reportNoTuple(layout, operation);
            return;
        }
        if (operation == EventType.UPDATE
                && !message.before().isEmpty()
                && !Descriptions.haveSameNamesAndTypes(message.before(), needed)) {
            throw RowMessage.malformed(at, "its old tuple has other columns than its new one");
        }
        Descriptions.Described described = descriptions.describe(table, layout, message);
        Tuple after = operation == EventType.DELETE ? null : tuple(message.after(), described, true, at);
        Tuple before = message.before().isEmpty()
                ? null
                : tuple(message.before(), described, isWhole(message.before(), described), at);
        if (after != null && table.equals(ddlLog)) {
            SchemaChange change = DdlLog.read(described.relation(), after, text);
            descriptions.learn(change, position);
            events.schemaChange(change);
        } else {
            events.row(new RowEvent(described.relation(), operation, before, after, size));
        }
    }

    /** Nothing says which row it was. An entry without a key could be taken for all rows, so the table is flagged. */
    private void reportNoTuple(Layout layout, EventType operation) {
        if (reported.add(layout.root())) {
            events.schemaChange(new SchemaChange(
                    EventType.ALTER,
                    (int) layout.oid(),
                    layout.root(),
                    null,
                    null,
                    null,
                    List.of(),
                    layout.key(),
                    Map.of(),
                    true,
                    true,
                    "it has no usable replica identity, so its " + operation + " came without the row",
                    null));
        }
    }

    /**
     * An old tuple does not say whether it is whole or only a key among NULLs. Without the trigger the layout may be
     * late, so a value outside the key has to bear it out.
     */
    private boolean isWhole(List<Datum> old, Descriptions.Described described) {
        Layout layout = described.layout();
        return layout.full()
                && (ddlLog != null
                        || IntStream.range(0, old.size())
                                .anyMatch(i -> old.get(i).kind() != Datum.Kind.NULL
                                        && !layout.key()
                                                .contains(described
                                                        .relation()
                                                        .attributes()
                                                        .get(i)
                                                        .name())));
    }

    private static Tuple tuple(List<Datum> datums, Descriptions.Described described, boolean whole, Lsn at) {
        Tuple.Builder tuple = new Tuple.Builder(datums.size());
        for (int i = 0; i < datums.size(); i++) {
            Datum datum = datums.get(i);
            if (datum.kind() == Datum.Kind.MISSING || (datum.kind() == Datum.Kind.NULL && !whole)) {
                tuple.addUnknown();
            } else if (datum.kind() == Datum.Kind.NULL) {
                tuple.addNull();
            } else {
                try {
                    String converted = DatumText.of(datum, described.types().get(i));
                    tuple.add(converted == null ? datum.content() : ByteBuffer.wrap(converted.getBytes(US_ASCII)));
                } catch (IOException e) {
                    throw RowMessage.malformed(at, "the point in column " + i + " is wrong: " + e.getMessage());
                }
            }
        }
        return tuple.build();
    }
}
