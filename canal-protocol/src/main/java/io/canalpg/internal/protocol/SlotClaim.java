package io.canalpg.internal.protocol;

import java.util.List;

/**
 * What a source uses in PostgreSQL, recorded before any of it is made, so that neither a restart nor
 * {@code canal drop} mistakes another installation's objects for ours.
 *
 * @param ownsSlot false for a slot that was there already and was adopted
 * @param ownsPublications false for the user's own publications
 */
public record SlotClaim(
        long systemId,
        String database,
        String slot,
        String plugin,
        boolean ownsSlot,
        List<String> publications,
        boolean ownsPublications) {}
