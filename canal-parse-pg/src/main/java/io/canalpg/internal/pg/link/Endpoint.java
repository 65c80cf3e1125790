package io.canalpg.internal.pg.link;

import io.canalpg.internal.protocol.Address;
import java.time.Duration;

/** Where a database is, and how to log in to it. A link that stays silent for {@code timeout} counts as dead. */
public record Endpoint(
        Address address, String database, String user, String password, String sslMode, Duration timeout) {
    public Endpoint inDatabase(String other) {
        return new Endpoint(address, other, user, password, sslMode, timeout);
    }

    /** Without the password. */
    @Override
    public String toString() {
        return address + "/" + database;
    }
}
