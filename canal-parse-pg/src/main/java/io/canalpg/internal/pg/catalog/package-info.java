/** Internal: what we ask of a server and make in it, and the proof that its log is the one we were reading. */
@NullMarked
package io.canalpg.internal.pg.catalog;

import org.jspecify.annotations.NullMarked;
