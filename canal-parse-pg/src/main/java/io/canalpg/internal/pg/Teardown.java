package io.canalpg.internal.pg;

import io.canalpg.internal.pg.catalog.DdlTrigger;
import io.canalpg.internal.pg.catalog.ServerIdentity;
import io.canalpg.internal.pg.catalog.Slot;
import io.canalpg.internal.pg.failover.Nodes;
import io.canalpg.internal.pg.failover.PrimaryFinder;
import io.canalpg.internal.pg.failover.Succession;
import io.canalpg.internal.pg.link.Dialer;
import io.canalpg.internal.pg.link.Endpoint;
import io.canalpg.internal.pg.link.Link;
import io.canalpg.internal.pg.link.Sql;
import io.canalpg.internal.pg.link.SqlFailures;
import io.canalpg.internal.pg.link.SqlStates;
import io.canalpg.internal.protocol.Address;
import io.canalpg.internal.protocol.Failure;
import io.canalpg.internal.protocol.SlotClaim;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Removes from the database what a source made there, and nothing else. */
public final class Teardown {
    private final SourceSettings settings;
    private final SlotClaim claim;

    /** For a source whose claim is known. */
    public Teardown(SourceSettings settings, SlotClaim claim) {
        this.settings = settings;
        this.claim = claim;
    }

    /** For a source whose state is unreadable: what it would have made with these settings, in whichever cluster. */
    public static Teardown bySettings(SourceSettings settings) {
        return new Teardown(settings, settings.claim(0, !settings.mayAdoptSlot()));
    }

    public boolean removesSlot() {
        return claim.ownsSlot();
    }

    /** What {@link #run} would remove. */
    public List<String> objects() {
        List<String> objects = new ArrayList<>();
        if (claim.ownsSlot()) {
            objects.add("slot \"" + claim.slot() + "\"");
        }
        if (settings.failover().hasStandbys()) {
            objects.add("the slots that it keeps on the standbys");
        }
        publications().forEach(name -> objects.add("publication \"" + name + "\" in database " + claim.database()));
        if (claim.ownsSlot() || settings.ddl() == DdlMode.TRIGGER) {
            objects.add("any DDL trigger of its own, with its publications and schema \""
                    + trigger().schema() + "\"");
        }
        return objects;
    }

    /** Touches nothing if the primary is not the cluster in which they were made. Returns what is left to the operator. */
    public List<String> run() throws InterruptedException {
        Nodes nodes = new Nodes(
                settings.endpoint().inDatabase(claim.database()), settings.applicationName(), settings.failover());
        Address primary = new PrimaryFinder(nodes).find(null);
        clearPrimary(nodes.dialer(primary));
        return nodes.otherThan(primary).stream()
                .flatMap(standby -> clearStandby(nodes.dialer(standby)).stream())
                .toList();
    }

    private Optional<String> clearStandby(Dialer dialer) {
        String spare = Succession.spareOf(claim.slot());
        try (dialer;
                Link link = dialer.connectForReplication()) {
            if (claim.systemId() == 0
                    || claim.systemId() == ServerIdentity.read(link).timelines().systemId()) {
                Slot.drop(link, spare);
                if (claim.ownsSlot()
                        && Slot.find(link, claim.slot())
                                .filter(copy -> !copy.synced())
                                .isPresent()) {
                    Slot.drop(link, claim.slot());
                }
            }
            boolean stranded = claim.ownsSlot()
                    && Slot.find(link, claim.slot()).filter(Slot::synced).isPresent()
                    && !link.setting("sync_replication_slots").equals("on");
            return stranded
                    ? Optional.of(
                            "Standby " + dialer.endpoint().address()
                                    + " keeps its synchronised copy of the slot, which only PostgreSQL can drop. Set sync_replication_slots = on there until it has.")
                    : Optional.empty();
        } catch (SQLException e) {
            return Optional.of("Standby " + dialer.endpoint().address() + " was not cleared: " + SqlFailures.describe(e)
                    + ". Drop slot \"" + spare + "\" or \"" + claim.slot() + "\" there, or it goes on keeping WAL.");
        }
    }

    private void clearPrimary(Dialer dialer) {
        Endpoint endpoint = dialer.endpoint();
        try (dialer;
                Link link = dialer.connectForReplication()) {
            if (claim.systemId() != 0
                    && claim.systemId() != ServerIdentity.read(link).timelines().systemId()) {
                throw outOfReach(endpoint + " is not the cluster in which they were made");
            }
            Slot.drop(link, Succession.spareOf(claim.slot()));
            if (claim.ownsSlot()) {
                Slot.drop(link, claim.slot());
            }
            trigger().remove(link);
            for (String name : Stream.concat(publications().stream(), trigger().publications().stream())
                    .toList()) {
                link.execute("DROP PUBLICATION IF EXISTS " + Sql.identifier(name));
            }
        } catch (SQLException e) {
            if (SqlStates.is(e, SqlStates.INVALID_CATALOG_NAME)) {
                throw outOfReach("database " + endpoint + " does not exist");
            }
            throw SqlFailures.explain(e, endpoint);
        }
    }

    private Failure outOfReach(String why) {
        return new Failure(
                Failure.Code.SOURCE_CHANGED,
                "nothing was dropped: " + why + ".",
                "point canal.instance.master.address at the old cluster, where slot \"" + claim.slot()
                        + "\" would go on keeping WAL. If that database is gone, run bin/canal drop --forget.");
    }

    private DdlTrigger trigger() {
        return new DdlTrigger(claim.slot());
    }

    private List<String> publications() {
        return claim.ownsPublications() ? claim.publications() : List.of();
    }
}
