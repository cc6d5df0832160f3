import java.util.concurrent.*;
import org.apache.zookeeper.*;

/** Writes until anything goes wrong. See failover_test.go. */
public class Steady {
    public static void main(String[] args) throws Exception {
        var zk = new ZooKeeper(args[0], 30_000, event -> System.out.println("state " + event.getState()));
        var path = zk.create("/java", null, ZooDefs.Ids.OPEN_ACL_UNSAFE, CreateMode.EPHEMERAL_SEQUENTIAL);
        var changes = new Semaphore(0);
        zk.addWatch(path, event -> changes.release(), AddWatchMode.PERSISTENT);
        int reportAt = -1;
        for (int version = 0; ; version++) {
            zk.setData(path, null, version);
            if (!changes.tryAcquire(30, TimeUnit.SECONDS) || changes.availablePermits() != 0) {
                throw new AssertionError("not exactly one event for version " + version);
            }
            if (System.in.available() > 0 && System.in.read() == '\n') {
                reportAt = version + 50;
            }
            if (version == reportAt) {
                System.out.println("steady");
            }
            Thread.sleep(2);
        }
    }
}
