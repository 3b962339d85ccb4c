"""What the tests of `migrate` share."""

from trees import read_tree, write_tree

DAYS = ["2015-09-30", "2015-10-01", "2015-10-02"]


def data(directory):
    """The files that Hive would see there."""
    files = read_tree(directory).items()
    return {name: content for name, content in files if not any(part[0] in "._" for part in name.split("/"))}


def add_day(catalog, table, day, files=None, **options):
    """Returns its directory."""
    directory = catalog.add_partition(table, [day], catalog.home / table / f"dt={day}", "v string", **options)
    write_tree(directory, {"000000_0": f"{day}\n".encode()} if files is None else files)
    return directory


def define_days(catalog, table="t", days=DAYS, **options):
    home = catalog.define(table, "v string", keys="dt string", **options)
    for day in days:
        add_day(catalog, table, day)
    return home


def registered(catalog, table="t"):
    """The files of each partition that the catalog lists, by its first value."""
    partitions = catalog.partitions(table) if catalog.table(table) else {}
    return {values[0]: data(partition.location) for values, partition in partitions.items()}


def outcomes(report):
    return {table["table"]: table["outcome"] for table in report["tables"]}


def errors(report, table):
    entry = next(each for each in report["tables"] if each["table"] == table)
    return "\n".join(f"{error['message']}: {error['hint']}" for error in entry["errors"])
