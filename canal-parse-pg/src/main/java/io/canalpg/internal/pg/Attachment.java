package io.canalpg.internal.pg;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.canalpg.internal.pg.catalog.Continuity;
import io.canalpg.internal.pg.catalog.ServerIdentity;
import io.canalpg.internal.pg.catalog.Slot;
import io.canalpg.internal.pg.catalog.Timelines;
import io.canalpg.internal.pg.link.Link;
import io.canalpg.internal.pg.link.ReplicationStream;
import io.canalpg.internal.pg.link.Sql;
import io.canalpg.internal.pg.link.SqlStates;
import io.canalpg.internal.protocol.Checkpoint;
import io.canalpg.internal.protocol.Failure;
import io.canalpg.internal.protocol.Failure.Code;
import io.canalpg.internal.protocol.Lsn;
import io.canalpg.internal.protocol.Position;
import io.canalpg.internal.protocol.SlotClaim;
import java.sql.SQLException;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Collectors;

/**
 * Takes a replication connection to the point where it streams: it makes or adopts the slot the first time, and proves
 * continuity every time. Runs on the capture thread.
 */
final class Attachment {
    private static final int FIRST_WITH_MESSAGES = 14;
    private static final int FIRST_WITH_SINGLE_CHANGES = 16;
    private static final String OLDEST_WRITERS =
            "SELECT pid FROM pg_stat_activity WHERE backend_xid IS NOT NULL ORDER BY age(backend_xid) DESC LIMIT 5";

    /** A stream that is proven to continue where we were. */
    record Attached(
            ReplicationStream stream,
            Timelines timelines,
            DdlArrangement.Choice ddl,
            Checkpoint from,
            boolean isStreaming,
            Duration roundTrip) {}

    private final SourceSettings settings;
    private final SourceJournal journal;
    private final Coverage coverage;
    private final Consumer<String> progress;

    Attachment(SourceSettings settings, SourceJournal journal, Coverage coverage, Consumer<String> progress) {
        this.settings = settings;
        this.journal = journal;
        this.coverage = coverage;
        this.progress = progress;
    }

    /**
     * Starts {@code replication} after what {@code handover} has passed on.
     *
     * @param sql an ordinary connection, for the catalog and for looking at the slot while the other streams
     * @param streaming whether to ask for transactions that are still open
     */
    Attached attach(Link replication, Link sql, Handover handover, boolean streaming) throws SQLException {
        boolean elected = journal.proveElected();
        requireSupport(sql);
        ServerIdentity server = ServerIdentity.read(replication);
        Checkpoint durable = journal.checkpoint();
        boolean first = durable == null;
        if (durable == null) {
            durable = firstCheckpoint(replication, sql, server);
            journal.saveFirstCheckpoint(durable);
        }
        SlotClaim claim = requireNonNull(journal.claim(), "the claim is saved before any checkpoint");
        Checkpoint from = handover.resumePoint(durable);
        Position highest = handover.head().max(journal.highest()).max(from.position());
        if (settings.plugin().isDecoderbufs()) {
            // Its positions lie at the end of their commit, which may be the end of the log.
            highest = Position.before(highest.epoch(), highest.lsn());
        }
        // A new slot starts beyond the end of the log as we saw it a moment ago.
        Continuity.proveHistory(first ? ServerIdentity.read(replication) : server, durable, highest);
        requireSameObjects(claim);
        Continuity.proveSlot(replication, claim, durable.lsn());
        Timelines timelines = server.timelines().anchoredAt(durable);
        Coverage.Arranged arranged = coverage.arrange(sql);
        coverage.reconcile(sql, timelines, durable);

        if (elected) {
            Slot.evictReader(sql, claim.slot(), settings.applicationName());
        }
        Slot.awaitRelease(sql, claim.slot(), settings.applicationName());
        if (streaming && settings.decoding().isImmediate()) {
            replication.execute(
                    replication.majorVersion() >= FIRST_WITH_SINGLE_CHANGES
                            ? "SET debug_logical_replication_streaming = immediate"
                            : "SET logical_decoding_work_mem = '64kB'");
        }
        ReplicationStream stream = replication.stream(
                claim.slot(),
                from.lsn(),
                pluginOptions(arranged.publications(), streaming),
                settings.endpoint().timeout());
        // Nobody can replace a slot that streams, so a second look closes the gap between the proof and the start.
        Continuity.proveSlot(sql, claim, durable.lsn());
        return new Attached(stream, timelines, arranged.ddl(), from, streaming, sql.roundTrip());
    }

    private Map<String, String> pluginOptions(List<String> publications, boolean streaming) {
        if (settings.plugin().isDecoderbufs()) {
            return Map.of();
        }
        Map<String, String> options = new LinkedHashMap<>();
        options.put("proto_version", streaming ? "2" : "1");
        if (streaming) {
            options.put("streaming", "on");
        }
        options.put(
                "publication_names", publications.stream().map(Sql::identifier).collect(Collectors.joining(",")));
        if (settings.messages()) {
            options.put("messages", "true");
        }
        return options;
    }

    /** Settings that this server cannot honour. */
    private void requireSupport(Link link) throws SQLException {
        if (settings.messages() && link.majorVersion() < FIRST_WITH_MESSAGES) {
            throw new Failure(
                    Code.SOURCE_UNFIT,
                    "pgoutput sends logical messages from PostgreSQL " + FIRST_WITH_MESSAGES + " on, and "
                            + settings.endpoint() + " is " + link.majorVersion() + ".",
                    "set canal.instance.pg.messages = false.");
        }
        // The stream's command cannot be converted while its text is not.
        if (!link.serverEncoding().equals("UTF8")
                && !settings.publications().stream().allMatch(US_ASCII.newEncoder()::canEncode)) {
            throw new Failure(
                    Code.SOURCE_UNFIT,
                    "in a database that is not UTF8, a publication must have an ASCII name.",
                    "rename those of " + settings.publications() + " that do not.");
        }
        coverage.requireWholeRows(link);
    }

    private Checkpoint firstCheckpoint(Link replication, Link sql, ServerIdentity server) throws SQLException {
        long systemId = server.timelines().systemId();
        SlotClaim earlier = journal.claim();
        if (earlier != null) {
            Continuity.proveSystem(server, earlier.systemId());
            requireSameObjects(earlier);
        }
        Optional<Slot> existing = Slot.find(replication, settings.slot());
        if (existing.isEmpty()) {
            return server.timelines().checkpointAt(createSlot(replication, sql, settings.claim(systemId, true)));
        }
        if (earlier == null && !settings.mayAdoptSlot()) {
            Continuity.requireKind(existing.get(), settings.claim(systemId, false));
            throw notOurs();
        }
        SlotClaim claim = requireNonNullElse(earlier, settings.claim(systemId, false));
        Lsn confirmed = Continuity.confirmedOf(existing.get(), claim);
        coverage.checkPossible(sql);
        journal.saveClaim(claim);
        return server.timelines().checkpointAt(confirmed);
    }

    private Lsn createSlot(Link replication, Link sql, SlotClaim claim) throws SQLException {
        // The claim binds the settings from here on, so it waits for the checks that a changed setting might pass.
        coverage.checkPossible(sql);
        if (journal.claim() == null) {
            coverage.requireNamesFree(sql);
        }
        journal.saveClaim(claim);
        coverage.establish(sql);
        List<String> writers = sql.query(OLDEST_WRITERS, row -> row.getString(1));
        progress.accept("making slot \"" + claim.slot() + "\""
                + (writers.isEmpty() ? "" : ", which waits for the open transactions of processes " + writers)
                + ". Nothing is captured until it is made");
        try {
            return Slot.create(replication, claim.slot(), claim.plugin());
        } catch (SQLException e) {
            if (SqlStates.is(e, SqlStates.DUPLICATE_OBJECT)
                    && Slot.find(sql, claim.slot()).isPresent()) {
                journal.saveClaim(null);
                throw notOurs();
            }
            if (settings.plugin().explain(e).isPresent() && !settings.managesPublications()) {
                // So that the operator may choose the other plugin.
                coverage.abandon(sql);
                journal.saveClaim(null);
            }
            throw e;
        }
    }

    /** Other publications would number the rows of a transaction differently, and so misplace every cursor. */
    private void requireSameObjects(SlotClaim claim) {
        if (!claim.equals(settings.claim(claim.systemId(), claim.ownsSlot()))) {
            throw new Failure(
                    Code.SOURCE_CHANGED,
                    "this destination reads database " + claim.database() + " through slot \"" + claim.slot()
                            + "\" with " + claim.plugin()
                            + (claim.ownsPublications()
                                    ? " and managed publications"
                                    : claim.publications().isEmpty() ? "" : " and publication " + claim.publications())
                            + ", but its settings now name others.",
                    "put back canal.instance.defaultDatabaseName, pg.plugin, pg.slot and pg.publication; or "
                            + Continuity.START_OVER);
        }
    }

    private Failure notOurs() {
        return new Failure(
                Code.SLOT_NOT_OURS,
                "slot \"" + settings.slot() + "\" exists, but we have no record of making it: another installation may"
                        + " be using it.",
                "choose another name in canal.instance.pg.slot. To take it over, name it there and set "
                        + (settings.plugin().isDecoderbufs() ? "pg.adoptSlot" : "pg.publication")
                        + "; to discard it, run SELECT pg_drop_replication_slot('" + settings.slot() + "');");
    }
}
