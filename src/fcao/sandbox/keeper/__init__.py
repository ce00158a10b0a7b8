"""The small program that starts one sandbox's commands, and ends them even if the driver dies.

    nursery              one per driver; knows nothing, and only forks
    └─ warden            not confined, so out of the commands' reach; adopts every orphan; minds ports
       └─ spawner        confined once, so that a command can signal what an earlier one started
          └─ shepherd    one per command; adopts that command's orphans
             └─ command

It is a process of its own, and not a confined thread of the driver, since a command may trace and
signal whatever shares its confinement. To start quickly it runs without `site` and outside the `fcao`
package: its modules import only each other, relatively, and light parts of the standard library.
"""
