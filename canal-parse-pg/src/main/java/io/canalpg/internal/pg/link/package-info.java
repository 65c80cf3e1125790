/** Internal: connections to PostgreSQL, and the replication protocol on top of one. */
@NullMarked
package io.canalpg.internal.pg.link;

import org.jspecify.annotations.NullMarked;
