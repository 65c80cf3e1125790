package io.canalpg.internal.server.config;

import java.util.List;

/**
 * One of Canal's keys that we cannot honour, and that it would be dangerous to pass over with a warning.
 *
 * @param harmless the value that asks for nothing, beside blank
 */
record RefusedKey(String key, String harmless, String why, String alternative) {
    private static final String FROM_SLOT = "PostgreSQL can be read only from where the slot stands";
    private static final String USE_SLOT = "remove it. To start at an earlier point, name a slot that was made then in"
            + " canal.instance.pg.slot, with its publication in canal.instance.pg.publication.";

    static final List<RefusedKey> ALL = List.of(
            new RefusedKey("canal.instance.master.journal.name", "", FROM_SLOT, USE_SLOT),
            new RefusedKey("canal.instance.master.position", "", FROM_SLOT, USE_SLOT),
            new RefusedKey("canal.instance.master.timestamp", "", FROM_SLOT, USE_SLOT),
            new RefusedKey(
                    "canal.instance.standby.address",
                    "",
                    "this release does not follow a database failover",
                    "remove it."),
            new RefusedKey("canal.serverMode", "tcp", "this release serves TCP clients only", "set it to tcp."));

    boolean refuses(String value) {
        return !value.isEmpty() && !value.equalsIgnoreCase(harmless);
    }
}
