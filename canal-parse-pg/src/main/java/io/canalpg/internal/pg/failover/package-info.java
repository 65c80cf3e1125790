/** Following a database failover: finding the primary, holding changes back for the standbys, and keeping a slot on each. */
@NullMarked
package io.canalpg.internal.pg.failover;

import org.jspecify.annotations.NullMarked;
