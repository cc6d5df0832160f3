import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.*;
import org.apache.curator.framework.*;
import org.apache.curator.framework.recipes.atomic.*;
import org.apache.curator.framework.recipes.barriers.*;
import org.apache.curator.framework.recipes.cache.*;
import org.apache.curator.framework.recipes.leader.*;
import org.apache.curator.framework.recipes.locks.*;
import org.apache.curator.framework.recipes.nodes.*;
import org.apache.curator.framework.recipes.queue.*;
import org.apache.curator.retry.*;
import org.apache.zookeeper.*;

/** Runs Curator's recipes with three sessions. The argument is the connect string. */
public class Recipes {
    interface Task {
        void run(CuratorFramework client) throws Exception;
    }

    static final List<CuratorFramework> clients = new ArrayList<>();
    static CuratorFramework first, second;

    public static void main(String[] args) {
        try {
            for (int i = 0; i < 3; i++) {
                var client = CuratorFrameworkFactory.newClient(args[0], new RetryNTimes(100, 10));
                client.start();
                clients.add(client);
            }
            first = clients.get(0);
            second = clients.get(1);
            mutex();
            readWriteLock();
            semaphore();
            leaderLatch();
            counterAndBarrier();
            queue();
            cache();
            persistentNode();
            containersAndTtlInATransaction();
            System.out.println("all recipes passed");
            System.exit(0);
        } catch (Throwable e) {
            e.printStackTrace();
            System.exit(1);
        }
    }

    static void mutex() throws Exception {
        var holders = new AtomicInteger();
        onEach(client -> {
            var lock = new InterProcessMutex(client, "/mutex/deep/lock");
            for (int i = 0; i < 20; i++) {
                lock.acquire();
                require(holders.incrementAndGet() == 1, "one holder");
                Thread.sleep(1);
                holders.decrementAndGet();
                lock.release();
            }
        });
        await(() -> first.checkExists().forPath("/mutex") == null, "the lock's containers are swept");
    }

    static void readWriteLock() throws Exception {
        var mine = new InterProcessReadWriteLock(first, "/rw");
        var theirs = new InterProcessReadWriteLock(second, "/rw");
        mine.readLock().acquire();
        require(theirs.readLock().acquire(30, TimeUnit.SECONDS), "readers share");
        theirs.readLock().release();
        require(!theirs.writeLock().acquire(200, TimeUnit.MILLISECONDS), "a reader keeps a writer out");
        mine.readLock().release();
        require(theirs.writeLock().acquire(30, TimeUnit.SECONDS), "the writer gets in");
    }

    static void semaphore() throws Exception {
        var leases = new InterProcessSemaphoreV2(first, "/semaphore", 2).acquire(2);
        var theirs = new InterProcessSemaphoreV2(second, "/semaphore", 2);
        require(theirs.acquire(200, TimeUnit.MILLISECONDS) == null, "no third lease");
        leases.iterator().next().close();
        require(theirs.acquire(30, TimeUnit.SECONDS) != null, "a returned lease is free");
    }

    static void leaderLatch() throws Exception {
        var leaders = new AtomicInteger();
        onEach(client -> {
            try (var latch = new LeaderLatch(client, "/latch")) {
                latch.start();
                latch.await();
                require(leaders.incrementAndGet() == 1, "one leader");
                Thread.sleep(100);
                leaders.decrementAndGet();
            }
        });
    }

    static void counterAndBarrier() throws Exception {
        first.create().forPath("/barrier");
        onEach(client -> {
            var counter = new DistributedAtomicLong(client, "/counter", new RetryNTimes(1000, 1));
            for (int i = 0; i < 20; i++) {
                require(counter.increment().succeeded(), "an increment succeeds");
            }
            new DistributedDoubleBarrier(client, "/barrier", clients.size()).enter();
            require(counter.get().postValue() == 20L * clients.size(), "past the barrier, every increment shows");
        });
    }

    static void queue() throws Exception {
        first.create().forPath("/queue");
        var taken = CompletableFuture.supplyAsync(() -> {
            try {
                var queue = new SimpleDistributedQueue(second, "/queue");
                return new String(queue.take()) + new String(queue.take());
            } catch (Exception e) {
                throw new CompletionException(e);
            }
        });
        var queue = new SimpleDistributedQueue(first, "/queue");
        queue.offer("a".getBytes());
        queue.offer("b".getBytes());
        require(taken.get(30, TimeUnit.SECONDS).equals("ab"), "first in, first out");
    }

    static void cache() throws Exception {
        try (var cache = CuratorCache.build(second, "/cached")) {
            cache.start();
            first.create().creatingParentsIfNeeded().forPath("/cached/a/b", "1".getBytes());
            await(() -> cache.get("/cached/a/b").isPresent(), "the cache sees a new node");
            first.setData().forPath("/cached/a/b", "2".getBytes());
            await(() -> cache.get("/cached/a/b").get().getData()[0] == '2', "the cache sees a change");
            first.delete().deletingChildrenIfNeeded().forPath("/cached");
            await(() -> cache.size() == 0, "the cache empties");
        }
    }

    static void persistentNode() throws Exception {
        try (var node = new PersistentNode(first, CreateMode.EPHEMERAL, false, "/present", new byte[0])) {
            node.start();
            require(node.waitForInitialCreate(30, TimeUnit.SECONDS), "the node appears");
            second.delete().forPath("/present");
            await(() -> second.checkExists().forPath("/present") != null, "the node comes back");
        }
    }

    static void containersAndTtlInATransaction() throws Exception {
        var op = first.transactionOp();
        first.transaction().forOperations(
                op.create().withMode(CreateMode.CONTAINER).forPath("/box"),
                op.create().withTtl(100).withMode(CreateMode.PERSISTENT_WITH_TTL).forPath("/box/brief"),
                op.create().withMode(CreateMode.CONTAINER).forPath("/unused"));
        await(() -> first.checkExists().forPath("/box") == null, "the TTL node goes, and then its container");
        require(first.checkExists().forPath("/unused") != null, "a container that never had a child stays");
    }

    static void onEach(Task task) throws Exception {
        var pool = Executors.newCachedThreadPool();
        var results = clients.stream().map(client -> pool.submit(() -> {
            task.run(client);
            return null;
        })).toList();
        for (var result : results) {
            result.get(60, TimeUnit.SECONDS);
        }
    }

    static void await(Callable<Boolean> condition, String what) throws Exception {
        for (int tries = 0; !condition.call(); tries++) {
            require(tries < 1500, what);
            Thread.sleep(20);
        }
    }

    static void require(boolean holds, String what) {
        if (!holds) {
            throw new AssertionError("expected: " + what);
        }
    }
}
