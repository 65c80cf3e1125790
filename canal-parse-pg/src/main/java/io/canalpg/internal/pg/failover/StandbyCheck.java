package io.canalpg.internal.pg.failover;

import io.canalpg.internal.pg.catalog.Slot;
import io.canalpg.internal.pg.link.Dialer;
import io.canalpg.internal.pg.link.Link;
import io.canalpg.internal.pg.link.SqlFailures;
import io.canalpg.internal.protocol.Address;
import java.sql.SQLException;
import java.util.LinkedHashMap;
import java.util.Map;

/** Whether a source's standbys are set up for a failover, as far as one look that changes nothing can tell. */
public final class StandbyCheck {
    private StandbyCheck() {}

    /** A sentence for each, and whether it is good news. */
    public static Map<String, Boolean> run(Nodes nodes, Address address, Link primary, String slot)
            throws SQLException {
        Map<String, Boolean> findings = new LinkedHashMap<>();
        if (!nodes.failover().hasStandbys()) {
            long physical = primary.queryOne(
                    "SELECT count(*) FROM pg_replication_slots WHERE slot_type = 'physical'", row -> row.getLong(1));
            findings.put(
                    physical == 0
                            ? "no standby is listed, and the server has no physical slot"
                            : "The server seems to have standbys, whose promotion would lose the slot. List them in canal.instance.standby.address.",
                    physical == 0);
            return findings;
        }
        Node ours = Node.read(primary, address);
        for (Address other : nodes.otherThan(address)) {
            try (Dialer dialer = nodes.impatientDialer(other);
                    Link link = dialer.connectForReplication()) {
                Node node = Node.read(link, other);
                if (node.startedMicros() != ours.startedMicros()) {
                    String trouble = node.systemId() != ours.systemId()
                            ? Follower.Role.FOREIGN.description
                            : node.isPrimary()
                                    ? Follower.Role.RIVAL.description
                                    : trouble(link, nodes.failover().slots(), slot);
                    findings.put(
                            other + " "
                                    + (trouble.isEmpty()
                                            ? "is set up to have a slot. bin/canal status says when that is ready"
                                            : trouble + "."),
                            trouble.isEmpty());
                }
            } catch (SQLException e) {
                findings.put(SqlFailures.explain(e, nodes.first().at(other)).getMessage(), false);
            }
        }
        return findings;
    }

    private static String trouble(Link standby, Failover.Slots mode, String slot) throws SQLException {
        boolean old = standby.majorVersion() < SlotKeeper.FIRST_WITH_STANDBY_SLOTS;
        if (old && mode == Failover.Slots.PAST) {
            return PastSlots.function(standby).isEmpty() ? SlotKeeper.NO_EXTENSION : "";
        }
        if (!standby.setting("hot_standby_feedback").equals("on")
                || standby.setting("primary_slot_name").isEmpty()) {
            return SlotKeeper.NO_FEEDBACK;
        }
        return (old || mode == Failover.Slots.PATRONI)
                        && Slot.find(standby, slot).isEmpty()
                ? SlotKeeper.noCopy(slot, mode)
                : "";
    }
}
