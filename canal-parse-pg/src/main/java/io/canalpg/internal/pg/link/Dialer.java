package io.canalpg.internal.pg.link;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.canalpg.internal.protocol.Address;
import java.net.Socket;
import java.net.SocketException;
import java.sql.SQLException;
import java.util.Properties;
import org.jspecify.annotations.Nullable;
import org.postgresql.PGProperty;
import org.postgresql.jdbc.PgConnection;
import org.postgresql.util.HostSpec;

/** Opens one connection at a time, for one thread. Any other may {@link #close} it, which ends even a blocked call. */
public final class Dialer implements AutoCloseable {
    private static final int SOCKET_BUFFER_BYTES = 64 << 10;

    /** Values are text as this session prints it, so whatever the database or the role has set is overridden. */
    private static final String PINNED_SETTINGS = """
            SET search_path = pg_catalog; SET TimeZone = 'UTC'; SET DateStyle = 'ISO, YMD';
            SET IntervalStyle = 'postgres'; SET extra_float_digits = 3; SET bytea_output = 'hex';
            SET lc_monetary = 'C'; SET quote_all_identifiers = off; SET client_min_messages = 'warning';
            SET default_transaction_read_only = off; SET statement_timeout = 0; SET lock_timeout = '2s';
            SET standard_conforming_strings = on; SET default_transaction_isolation = 'read committed'; SET jit = off
            """;

    private volatile Endpoint endpoint;
    private final String applicationName;
    private @Nullable WaitableSocket socket;
    private boolean closed;

    public Dialer(Endpoint endpoint, String applicationName) {
        this.endpoint = endpoint;
        this.applicationName = applicationName;
    }

    public Endpoint endpoint() {
        return endpoint;
    }

    /** Later connections go to another node. */
    public void aimAt(Address address) {
        endpoint = endpoint.at(address);
    }

    public Link connect() throws SQLException {
        return open(properties());
    }

    /** A connection that takes replication commands as well as SQL. */
    public Link connectForReplication() throws SQLException {
        Properties properties = properties();
        PGProperty.REPLICATION.set(properties, "database");
        PGProperty.PREFER_QUERY_MODE.set(properties, "simple");
        return open(properties);
    }

    private Properties properties() {
        int timeoutSeconds = (int) Math.max(1, endpoint.timeout().toSeconds());
        Properties properties = new Properties();
        PGProperty.PG_DBNAME.set(properties, endpoint.database());
        PGProperty.USER.set(properties, endpoint.user());
        PGProperty.PASSWORD.set(properties, endpoint.password());
        PGProperty.SSL_MODE.set(properties, endpoint.sslMode());
        if (!endpoint.sslRoot().isEmpty()) {
            PGProperty.SSL_ROOT_CERT.set(properties, endpoint.sslRoot());
        }
        PGProperty.APPLICATION_NAME.set(properties, applicationName);
        PGProperty.ASSUME_MIN_SERVER_VERSION.set(properties, "10");
        PGProperty.CONNECT_TIMEOUT.set(properties, Math.min(timeoutSeconds, 10));
        PGProperty.SOCKET_TIMEOUT.set(properties, timeoutSeconds);
        PGProperty.ALLOW_ENCODING_CHANGES.set(properties, true);
        PGProperty.TCP_KEEP_ALIVE.set(properties, true);
        PGProperty.SOCKET_FACTORY.set(properties, DialerSocketFactory.class.getName());
        // DriverManager would drop a property that is not a string, which is why the connection is made directly.
        properties.put(Dialer.class.getName(), this);
        return properties;
    }

    private Link open(Properties properties) throws SQLException {
        HostSpec[] hosts = {
            new HostSpec(endpoint.address().host(), endpoint.address().port())
        };
        try {
            Link link = new Link(new PgConnection(hosts, properties, "jdbc:postgresql://" + endpoint), socket());
            link.useNames(endpoint.catalogNames());
            link.execute(PINNED_SETTINGS);
            if (endpoint.charset() != null || link.serverEncoding().equals("SQL_ASCII")) {
                link.readAs(requireNonNullElse(endpoint.charset(), UTF_8));
            }
            return link;
        } catch (SQLException | RuntimeException e) {
            hangUp();
            throw e;
        }
    }

    synchronized Socket newSocket() throws SocketException {
        if (closed) {
            throw new SocketException("closed");
        }
        socket = new WaitableSocket(SOCKET_BUFFER_BYTES);
        return socket;
    }

    private synchronized WaitableSocket socket() {
        return requireNonNull(socket);
    }

    private synchronized void hangUp() {
        if (socket != null) {
            socket.abort();
        }
    }

    @Override
    public synchronized void close() {
        closed = true;
        hangUp();
    }
}
