package io.canalpg.internal.server.config;

import io.canalpg.internal.protocol.Scramble;
import java.util.HexFormat;

/** The login that clients need. With no user, anything passes. */
public final class Credentials {
    private final String user;
    private final byte[] passwordHash;

    public Credentials(String user, String passwordHashHex) {
        this.user = user;
        this.passwordHash = HexFormat.of().parseHex(passwordHashHex);
    }

    public String user() {
        return user;
    }

    public boolean admit(String name, String token, byte[] seed) {
        if (user.isEmpty()) {
            return true;
        }
        boolean passwordIsRight = Scramble.verify(token, seed, passwordHash);
        return passwordIsRight && user.equals(name);
    }
}
