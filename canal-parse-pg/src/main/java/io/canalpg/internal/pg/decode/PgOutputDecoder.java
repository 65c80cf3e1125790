package io.canalpg.internal.pg.decode;

import io.canalpg.internal.protocol.Failure;
import io.canalpg.internal.protocol.Lsn;
import io.canalpg.internal.protocol.TableName;
import io.canalpg.protocol.EventType;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Reads pgoutput's protocol 1, a method for each message. One serves one connection, on the capture thread.
 *
 * <p>Rows of a partition come under their root's OID, and under a FULL root their old image claims to be whole even
 * when the leaf logged only its key. What gives this away is that a leaf is described right before its first row. So
 * a row that follows the description of another table marks that table as one of its leaves.
 */
public final class PgOutputDecoder {
    private static final long POSTGRES_EPOCH_MILLIS = 946_684_800_000L;
    private static final int RESTART_IDENTITY = 2;

    private final ChangeEvents events;
    private final Text text;
    private final int ddlLogOid;
    private final Map<Integer, Relation> relations = new HashMap<>();
    private final Map<Integer, Relation.TypeName> userTypes = new HashMap<>();

    /** For each root, the identity of each of its leaves that has been seen and is not FULL. */
    private final Map<Integer, Map<Integer, Set<String>>> leafIdentities = new HashMap<>();

    private @Nullable Relation justDescribed;

    /** {@code ddlLogOid} is that of the DDL trigger's table, or 0. */
    public PgOutputDecoder(ChangeEvents events, Text text, int ddlLogOid) {
        this.events = events;
        this.text = text;
        this.ddlLogOid = ddlLogOid;
    }

    /** Decodes the message in an array-backed buffer, which the events go on to share. */
    public void decode(ByteBuffer message, Lsn at) {
        try {
            int size = message.remaining();
            char kind = (char) message.get();
            switch (kind) {
                case 'B' -> begin(message);
                case 'C' -> commit(message);
                case 'R' -> relation(message);
                case 'Y' -> type(message);
                case 'I' -> insert(message, size);
                case 'U' -> update(message, size);
                case 'D' -> delete(message, size);
                case 'T' -> truncate(message);
                case 'M' -> message(message);
                // An origin means nothing to us, and some servers send a Stream Abort without any streaming.
                case 'O', 'A' -> {}
                default -> throw new Malformed("its kind '" + kind + "' is not one of protocol 1");
            }
        } catch (BufferUnderflowException e) {
            throw malformed(at, "it ends too early");
        } catch (Malformed e) {
            throw malformed(at, e.getMessage());
        }
    }

    private void begin(ByteBuffer in) {
        Lsn commitLsn = new Lsn(in.getLong());
        long commitMillis = Math.floorDiv(in.getLong(), 1000) + POSTGRES_EPOCH_MILLIS;
        events.begin(commitLsn, commitMillis, Integer.toUnsignedLong(in.getInt()));
    }

    private void commit(ByteBuffer in) {
        expect(in, (char) 0, "the commit's flags");
        in.getLong(); // the commit LSN, known since Begin
        events.commit(new Lsn(in.getLong()));
    }

    private void relation(ByteBuffer in) {
        int oid = in.getInt();
        TableName table = new TableName(string(in), string(in));
        boolean fullIdentity = in.get() == 'f';
        List<Relation.Attribute> attributes = new ArrayList<>();
        for (int left = Short.toUnsignedInt(in.getShort()); left > 0; left--) {
            boolean identity = (in.get() & 1) != 0;
            String name = string(in);
            int typeOid = in.getInt();
            attributes.add(new Relation.Attribute(name, identity, typeOid, in.getInt(), userTypes.get(typeOid)));
        }
        justDescribed = remember(oid, table, fullIdentity, List.copyOf(attributes));
    }

    /** The server repeats descriptions. Keeping an equal one's instance keeps each row's comparison to a reference. */
    private Relation remember(int oid, TableName table, boolean fullIdentity, List<Relation.Attribute> attributes) {
        Set<String> loggedByLeaves = leafIdentities.getOrDefault(oid, Map.of()).values().stream()
                .reduce((some, others) -> some.stream().filter(others::contains).collect(Collectors.toSet()))
                .orElse(null);
        Relation described = new Relation(oid, table, fullIdentity, attributes, loggedByLeaves);
        return relations.merge(oid, described, (known, sent) -> known.equals(sent) ? known : sent);
    }

    private void type(ByteBuffer in) {
        userTypes.put(in.getInt(), new Relation.TypeName(string(in), string(in)));
    }

    private void insert(ByteBuffer in, int size) {
        Relation relation = rowRelation(in);
        Tuple row = newTuple(in, relation);
        if (relation.oid() == ddlLogOid) {
            schemaChange(DdlLog.read(relation, row, text));
        } else {
            events.row(new RowEvent(relation, EventType.INSERT, null, row, size));
        }
    }

    /** Before 18, a table is not described again after its schema is renamed. */
    private void schemaChange(SchemaChange change) {
        Relation known = relations.get(change.oid());
        if (known != null) {
            remember(known.oid(), change.table(), known.fullIdentity(), known.attributes());
        }
        events.schemaChange(change);
    }

    private void message(ByteBuffer in) {
        boolean transactional = in.get() != 0;
        Lsn lsn = new Lsn(in.getLong());
        String prefix = string(in);
        int length = valueLength(in);
        events.message(new LogicalMessage(transactional, lsn, prefix, in.slice(in.position(), length)));
    }

    private void update(ByteBuffer in, int size) {
        Relation relation = rowRelation(in);
        boolean hasOld = in.hasRemaining() && in.get(in.position()) != 'N';
        Tuple before = hasOld ? oldTuple(in, relation) : null;
        events.row(new RowEvent(relation, EventType.UPDATE, before, newTuple(in, relation), size));
    }

    private void delete(ByteBuffer in, int size) {
        Relation relation = rowRelation(in);
        events.row(new RowEvent(relation, EventType.DELETE, oldTuple(in, relation), null, size));
    }

    private void truncate(ByteBuffer in) {
        justDescribed = null;
        int count = in.getInt();
        boolean restartIdentity = (in.get() & RESTART_IDENTITY) != 0;
        for (int i = 0; i < count; i++) {
            events.truncate(known(in.getInt()), restartIdentity);
        }
    }

    private Relation rowRelation(ByteBuffer in) {
        Relation relation = known(in.getInt());
        Relation leaf = justDescribed;
        justDescribed = null;
        if (leaf == null || leaf.oid() == relation.oid()) {
            return relation;
        }
        leafIdentities
                .computeIfAbsent(relation.oid(), root -> new HashMap<>())
                .compute(leaf.oid(), (oid, earlier) -> leaf.fullIdentity() ? null : leaf.identity());
        return remember(relation.oid(), relation.table(), relation.fullIdentity(), relation.attributes());
    }

    private Relation known(int oid) {
        Relation relation = relations.get(oid);
        if (relation == null) {
            throw new Malformed("relation " + Integer.toUnsignedString(oid) + " was never described");
        }
        return relation;
    }

    private static Tuple newTuple(ByteBuffer in, Relation relation) {
        expect(in, 'N', "the new tuple's tag");
        return tuple(in, relation, Tuple.NULL);
    }

    /** In an image that is not whole, the columns that were not logged are sent as if they were NULL. */
    private static Tuple oldTuple(ByteBuffer in, Relation relation) {
        char tag = (char) in.get();
        if (tag != 'K' && tag != 'O') {
            throw new Malformed("the old tuple's tag is '" + tag + "', not 'K' or 'O'");
        }
        boolean whole = tag == 'O' && relation.loggedByLeaves() == null;
        return tuple(in, relation, whole ? Tuple.NULL : Tuple.UNKNOWN);
    }

    private static Tuple tuple(ByteBuffer in, Relation relation, int meaningOfNull) {
        int columns = Short.toUnsignedInt(in.getShort());
        if (columns != relation.attributes().size()) {
            throw new Malformed("a row of " + relation.table() + " has " + columns + " columns, not "
                    + relation.attributes().size());
        }
        int[] spans = new int[2 * columns];
        for (int i = 0; i < columns; i++) {
            char kind = (char) in.get();
            int length = switch (kind) {
                case 'n' -> meaningOfNull;
                case 'u' -> Tuple.UNKNOWN;
                case 't' -> valueLength(in);
                default -> throw new Malformed("column " + i + " is of kind '" + kind + "', not 'n', 'u' or 't'");
            };
            spans[2 * i] = in.arrayOffset() + in.position();
            spans[2 * i + 1] = length;
            in.position(in.position() + Math.max(length, 0));
        }
        return new Tuple(in.array(), spans);
    }

    private static int valueLength(ByteBuffer in) {
        int length = in.getInt();
        if (length < 0 || length > in.remaining()) {
            throw new Malformed("a value claims " + length + " bytes, and " + in.remaining() + " are left");
        }
        return length;
    }

    private String string(ByteBuffer in) {
        int start = in.position();
        int length = 0;
        while (in.get() != 0) {
            length++;
        }
        return text.leniently(in.array(), in.arrayOffset() + start, length);
    }

    private static void expect(ByteBuffer in, char expected, String what) {
        int found = in.get();
        if (found != expected) {
            throw new Malformed(what + " is " + found + ", not " + (int) expected);
        }
    }

    private static Failure malformed(Lsn at, @Nullable String why) {
        return new Failure(
                Failure.Code.MALFORMED_MESSAGE,
                "cannot read the pgoutput message at " + at + ": " + why + ". The slot has not moved past it.",
                "report this with the server's version.");
    }

    /** A fault in a message, before its position is added. */
    private static final class Malformed extends RuntimeException {
        private static final long serialVersionUID = 1;

        Malformed(String why) {
            super(why);
        }
    }
}
