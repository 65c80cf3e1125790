package io.canalpg.internal.pg;

import io.canalpg.internal.pg.catalog.Fitness;
import io.canalpg.internal.pg.catalog.ManagedPublications;
import io.canalpg.internal.pg.encode.CaptureFilter;
import io.canalpg.internal.pg.encode.Presentation;
import io.canalpg.internal.pg.link.Dialer;
import io.canalpg.internal.pg.link.Endpoint;
import io.canalpg.internal.pg.link.Link;
import io.canalpg.internal.protocol.SlotClaim;
import java.sql.SQLException;
import java.util.List;
import java.util.Locale;

/**
 * What to read, and from where.
 *
 * @param name the source's name in its entries
 * @param mayAdoptSlot whether a slot that exists, and that we have no record of, is the user's to give us
 * @param publications the user's own; empty to have them managed, and for decoderbufs
 * @param messages whether logical messages are captured
 */
public record SourceSettings(
        String name,
        Endpoint endpoint,
        String slot,
        boolean mayAdoptSlot,
        List<String> publications,
        CaptureFilter filter,
        Presentation presentation,
        DdlMode ddl,
        boolean messages,
        Decoding decoding,
        Plugin plugin) {

    /** {@code canal_<destination>}, made a legal slot name. */
    public static String defaultSlot(String destination) {
        String legal = destination.toLowerCase(Locale.ROOT).replaceAll("[^a-z0-9_]", "_");
        return ManagedPublications.shortened("canal_" + legal, "");
    }

    boolean managesPublications() {
        return publications.isEmpty() && !plugin.isDecoderbufs();
    }

    List<String> publicationNames() {
        return managesPublications() ? ManagedPublications.of(slot).names() : publications;
    }

    void requireFit(Link link) throws SQLException {
        Fitness.check(link, endpoint, applicationName(), plugin.oldestServer());
    }

    SlotClaim claim(long systemId, boolean ownsSlot) {
        return new SlotClaim(
                systemId,
                endpoint.database(),
                slot,
                plugin.library(),
                ownsSlot,
                publicationNames(),
                managesPublications());
    }

    /** Our name in {@code pg_stat_activity}, and the one that {@code synchronous_standby_names} must not match. */
    String applicationName() {
        return ManagedPublications.shortened("canal-pg-" + slot, "");
    }

    Dialer dialer() {
        return new Dialer(endpoint, applicationName());
    }
}
