package io.canalpg.internal.pg.catalog;

import io.canalpg.internal.pg.link.Link;
import io.canalpg.internal.pg.link.SqlFailures;
import io.canalpg.internal.pg.link.SqlStates;
import io.canalpg.internal.protocol.Checkpoint;
import io.canalpg.internal.protocol.Failure;
import io.canalpg.internal.protocol.Failure.Code;
import io.canalpg.internal.protocol.Lsn;
import io.canalpg.internal.protocol.Position;
import io.canalpg.internal.protocol.SlotClaim;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;

/**
 * Proves that resuming from a checkpoint skips nothing. PostgreSQL will not tell: it silently raises a start that is
 * below the slot, and accepts one beyond the end of its log or on a branch that it never had.
 */
public final class Continuity {
    public static final String ACCEPT_GAP =
            "to go on without those changes, run bin/canal rewind --accept-gap, and then copy the tables to the consumers anew with bin/canal snapshot.";

    private Continuity() {}

    /** The server's log must contain all that was read so far: up to the checkpoint, and up to {@code highest}. */
    public static void proveHistory(ServerIdentity server, Checkpoint checkpoint, Position highest) {
        proveSystem(server, checkpoint.systemId());
        Timelines timelines = server.timelines().anchoredAt(checkpoint);
        for (Position read : List.of(checkpoint.position(), highest.max(checkpoint.position()))) {
            int timeline = timelines.timelineOf(read);
            Lsn shared = timeline == timelines.current()
                    ? server.walEnd()
                    : timelines.forks().get(timeline);
            if (shared == null) {
                throw diverged("timeline " + timeline + " was read up to " + read.lsn() + ", but the server's timeline "
                        + timelines.current() + " does not descend from it");
            }
            if (read.isAfter(Position.before(read.epoch(), shared))) {
                throw diverged("timeline " + timeline + " was read up to " + read.lsn()
                        + ", but the server has it only up to " + shared + ", so the changes in between were undone");
            }
        }
    }

    public static void proveSystem(ServerIdentity server, long systemId) {
        if (server.timelines().systemId() != systemId) {
            throw new Failure(
                    Code.SOURCE_CHANGED,
                    "this destination reads the cluster with system identifier " + Long.toUnsignedString(systemId)
                            + ", but the server is "
                            + Long.toUnsignedString(server.timelines().systemId()) + ".",
                    "check canal.instance.master.address. If the cluster was replaced or upgraded, run bin/canal rewind --accept-gap; docs/failover.md shows how to upgrade with no gap.");
        }
    }

    /** The slot must still hold every change after the checkpoint. Returns where it stands. */
    public static Lsn proveSlot(Link link, SlotClaim claim, Lsn checkpoint, Lsn walEnd) throws SQLException {
        Slot slot = Slot.find(link, claim.slot())
                .orElseThrow(() -> new Failure(
                        Code.SLOT_LOST,
                        "slot \"" + claim.slot() + "\" is gone, and with it the changes from " + checkpoint + " to "
                                + walEnd + ".",
                        ACCEPT_GAP));
        Lsn confirmed = confirmedOf(slot, claim);
        if (slot.invalidated()) {
            throw walLost(slot.name(), checkpoint);
        }
        if (confirmed.isAfter(checkpoint)) {
            throw new Failure(
                    Code.SLOT_AHEAD,
                    "slot \"" + slot.name() + "\" stands at " + confirmed + " and our checkpoint at " + checkpoint
                            + ", so the changes in between cannot be read. The slot was made again or moved, or was not ready on a standby that was promoted, or the"
                            + " data folder is an old copy.",
                    ACCEPT_GAP);
        }
        return confirmed;
    }

    public static void requireKind(Slot slot, SlotClaim claim) {
        if (!claim.plugin().equals(slot.plugin()) || !claim.database().equals(slot.database())) {
            throw new Failure(
                    Code.SLOT_NOT_OURS,
                    "slot \"" + slot.name() + "\" is "
                            + (slot.plugin() == null
                                    ? "physical"
                                    : "for plugin " + slot.plugin() + " in database " + slot.database())
                            + ", and we need " + claim.plugin() + " in " + claim.database() + ".",
                    "name another slot in canal.instance.pg.slot, or set canal.instance.pg.plugin to the one that this was made with.");
        }
    }

    /** Where a slot stands, provided that it is of the kind that we read. */
    public static Lsn confirmedOf(Slot slot, SlotClaim claim) {
        requireKind(slot, claim);
        Lsn confirmed = slot.confirmed();
        if (confirmed == null) {
            throw new Failure(
                    Code.SLOT_BUSY,
                    "slot \"" + slot.name() + "\" is still being made.",
                    "that ends when the transactions that were open at its start have ended.");
        }
        return confirmed;
    }

    private static Failure walLost(String slot, Lsn from) {
        return new Failure(
                Code.SLOT_LOST,
                "slot \"" + slot + "\" no longer has the WAL from " + from + " on.",
                "review max_slot_wal_keep_size; then " + ACCEPT_GAP);
    }

    /** Nothing unless this error of a stream means a gap. */
    public static Optional<Failure> explain(SQLException e, String slot, Lsn from, boolean promoted) {
        if (SqlStates.is(e, SqlStates.UNDEFINED_FILE)) {
            return Optional.of(walLost(slot, from));
        }
        return promoted && SqlStates.is(e, SqlStates.INTERNAL_ERROR)
                ? Optional.of(new Failure(
                        Code.UNDECODABLE,
                        "the new primary cannot decode the changes from " + from + " on: " + SqlFailures.describe(e)
                                + ". It has vacuumed catalog rows that they need.",
                        ACCEPT_GAP))
                : Optional.empty();
    }

    public static Failure diverged(String problem) {
        return new Failure(
                Code.HISTORY_DIVERGED,
                problem + ". The server was restored, or a standby that lagged was promoted.",
                ACCEPT_GAP);
    }
}
