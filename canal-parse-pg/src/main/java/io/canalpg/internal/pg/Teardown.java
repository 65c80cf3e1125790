package io.canalpg.internal.pg;

import io.canalpg.internal.pg.catalog.DdlTrigger;
import io.canalpg.internal.pg.catalog.ServerIdentity;
import io.canalpg.internal.pg.catalog.Slot;
import io.canalpg.internal.pg.link.Dialer;
import io.canalpg.internal.pg.link.Endpoint;
import io.canalpg.internal.pg.link.Link;
import io.canalpg.internal.pg.link.Sql;
import io.canalpg.internal.pg.link.SqlFailures;
import io.canalpg.internal.pg.link.SqlStates;
import io.canalpg.internal.protocol.Failure;
import io.canalpg.internal.protocol.SlotClaim;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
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
        publications().forEach(name -> objects.add("publication \"" + name + "\" in database " + claim.database()));
        if (claim.ownsSlot() || settings.ddl() == DdlMode.TRIGGER) {
            objects.add("any DDL trigger of its own, with its publications and schema \""
                    + trigger().schema() + "\"");
        }
        return objects;
    }

    /** Touches nothing if the server is not the cluster in which they were made. */
    public void run() {
        Endpoint endpoint = settings.endpoint().inDatabase(claim.database());
        try (Dialer dialer = new Dialer(endpoint, settings.applicationName());
                Link link = dialer.connectForReplication()) {
            if (claim.systemId() != 0
                    && claim.systemId() != ServerIdentity.read(link).timelines().systemId()) {
                throw outOfReach(endpoint + " is not the cluster in which they were made");
            }
            if (claim.ownsSlot() && Slot.find(link, claim.slot()).isPresent()) {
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
